package assay;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import javax.inject.Named;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.ConfigurationContainer;
import org.apache.maven.model.Plugin;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.FileUtils;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * Takes out of a Maven build what is no test. Under $ASSAY_MODE (lock, compile or test) it also aims
 * Surefire at $ASSAY_CLASSES in $ASSAY_MODULE. Properties could do neither: a pom's configuration
 * outranks them, and a skipped plugin is still fetched and loaded.
 */
@Named("assay-tests-only")
public final class TestsOnly extends AbstractMavenLifecycleParticipant {
  private static final Pattern NO_TEST = Pattern.compile(
      "(.*-)?(checkstyle|pmd|spotbugs|findbugs|spotless|formatter|format|fmt|impsort|sortpom|tidy|prettier"
          + "|javaformat|license|rat|enforcer|sniffer|forbiddenapis|modernizer|japicmp|revapi|clirr|ktlint"
          + "|detekt|jacoco|cobertura|clover|coveralls|pitest|sonar|javadoc|dokka|asciidoctor|site|gpg|sign"
          + "|pgpverify|cyclonedx|spdx|ossindex|dependency-check|duplicate-finder|editorconfig|rewrite"
          + "|toolchains|buildnumber|git-commit-id|githook|git-build-hook|failsafe|maven-source|maven-artifact"
          + "|nexus-staging|central-publishing)(-maven)?(-plugin)?");
  private static final Pattern STRICTNESS = Pattern.compile("(?s)\\s*(-Werror|-Xplugin:ErrorProne|-Xep|-Xdoclint).*");
  private static final String MODE = System.getenv("ASSAY_MODE");
  private static final boolean COMPILED = System.getenv("ASSAY_COMPILED") != null;

  @Override
  public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
    for (MavenProject project : session.getProjects()) {
      dropChecks(project);
      try {
        if (MODE != null) {
          aim(session, project);
        }
      } catch (IOException error) {
        throw new MavenExecutionException(error.getMessage(), error);
      }
    }
  }

  static boolean isNoTest(Plugin plugin) {
    return NO_TEST.matcher(String.valueOf(plugin.getArtifactId())).matches();
  }

  private static void dropChecks(MavenProject project) {
    for (Xpp3Dom coverage : settings(project, "jacoco-maven-plugin")) { // Surefire's argLine may name these
      project.getProperties().putIfAbsent(value(coverage, "propertyName", "argLine"), "");
    }
    project.getBuild().getPlugins().removeIf(TestsOnly::isNoTest);
    project.getBuild().flushPluginMap();
    for (Plugin plugin : project.getBuildPlugins()) {
      if (plugin.getArtifactId().equals("maven-dependency-plugin")) {
        plugin.getExecutions().forEach(each -> each.getGoals().removeIf(goal -> goal.startsWith("analyze")));
      }
    }
    for (Xpp3Dom compiler : settings(project, "maven-compiler-plugin")) {
      relax(compiler);
      set(compiler, "failOnWarning", "false");
    }
  }

  private static void relax(Xpp3Dom node) {
    for (int index = node.getChildCount() - 1; index >= 0; index--) {
      Xpp3Dom child = node.getChild(index);
      if (child.getName().matches("Werror|jdkToolchain")
          || STRICTNESS.matcher(String.valueOf(child.getValue())).matches()
          || value(child, "artifactId", "").matches("error_prone_core|nullaway")) {
        node.removeChild(index);
      } else {
        relax(child);
      }
    }
  }

  private static void aim(MavenSession session, MavenProject project) throws IOException {
    File module = new File(System.getenv("ASSAY_MODULE")).getCanonicalFile();
    boolean isTested = project.getBasedir().getCanonicalFile().equals(module);
    if (COMPILED) {
      project.getBuildPlugins().forEach(TestsOnly::dropFinishedWork);
    } else { // Maven would trust, by their times, classes that came with the tree
      FileUtils.deleteDirectory(project.getBuild().getOutputDirectory());
      FileUtils.deleteDirectory(project.getBuild().getTestOutputDirectory());
    }
    for (Xpp3Dom compiler : settings(project, "maven-compiler-plugin")) {
      if (COMPILED) {
        set(compiler, "skipMain", "true");
      }
      if (COMPILED || !(isTested || lendsTests(session, project))) {
        set(compiler, "skip", "true");
      }
      if (MODE.equals("lock")) { // the lock also serves commits whose code does compile
        set(compiler, "failOnError", "false");
      }
    }
    if (!isTested || MODE.equals("compile")) {
      project.getBuild().getPlugins().removeIf(plugin -> plugin.getArtifactId().equals("maven-surefire-plugin"));
      return;
    }
    String classes = MODE.equals("lock") ? plantProbe(project) : System.getenv("ASSAY_CLASSES");
    int count = 0;
    for (Xpp3Dom surefire : settings(project, "maven-surefire-plugin")) {
      set(surefire, "test", classes.replace('.', '/').replace('\n', ','));
      String reports = System.getenv().getOrDefault("ASSAY_REPORT_DIR", project.getBuild().getDirectory());
      set(surefire, "reportsDirectory", reports + "/surefire-" + count++);
      configure(surefire, project);
    }
  }

  /** Weaving or obfuscating classes twice would spoil them. What sets properties must run again. */
  private static void dropFinishedWork(Plugin plugin) {
    if (!plugin.getArtifactId().matches(".*(compiler|surefire|dependency|build-helper|properties).*")) {
      plugin.getExecutions().removeIf(each -> String.valueOf(each.getPhase()).matches(".*(resources|compile|classes)"));
      plugin.getExecutions().forEach(each -> each.getGoals().removeIf(goal -> goal.matches("(?i).*compile.*")));
    }
  }

  private static void configure(Xpp3Dom surefire, MavenProject project) {
    for (String name : "failIfNoTests failIfNoSpecifiedTests disableXmlReport useFile".split(" ")) {
      set(surefire, name, "false");
    }
    set(surefire, "testFailureIgnore", "true");
    set(surefire, "skipAfterFailureCount", "0");
    set(surefire, "rerunFailingTestsCount", "0");
    for (int index = surefire.getChildCount() - 1; index >= 0; index--) {
      if (surefire.getChild(index).getName().matches("statelessTestsetReporter|jdkToolchain|reportNameSuffix")) {
        surefire.removeChild(index);
      }
    }
    project.getProperties().putIfAbsent("argLine", "");
    String own = value(surefire, "argLine", "${argLine}");
    boolean choosesCollector = (own + project.getProperties().getProperty("argLine")).contains("GC");
    set(surefire, "argLine", "-XX:TieredStopAtLevel=1 " + (choosesCollector ? "" : "-XX:+UseSerialGC ") + own);
  }

  /** Surefire fetches its provider only once it has found a class, so it is shown one without tests. */
  private static String plantProbe(MavenProject project) throws IOException {
    String name = "assay/Network";
    File copy = new File(project.getBuild().getTestOutputDirectory(), name + ".class");
    FileUtils.copyURLToFile(TestsOnly.class.getResource("Network.class"), copy);
    return name;
  }

  private static boolean lendsTests(MavenSession session, MavenProject lender) {
    return session.getProjects().stream()
        .flatMap(project -> project.getDependencies().stream())
        .filter(each -> each.getType().equals("test-jar") || each.getClassifier() != null)
        .anyMatch(each -> each.getArtifactId().equals(lender.getArtifactId()));
  }

  /** The configuration of a plugin, and that of each of its executions. */
  private static List<Xpp3Dom> settings(MavenProject project, String artifact) {
    List<ConfigurationContainer> owners = new ArrayList<>();
    for (Plugin plugin : project.getBuildPlugins()) {
      if (plugin.getArtifactId().equals(artifact)) {
        owners.add(plugin);
        owners.addAll(plugin.getExecutions());
      }
    }
    List<Xpp3Dom> found = new ArrayList<>();
    for (ConfigurationContainer owner : owners) {
      Xpp3Dom shared = (Xpp3Dom) owner.getConfiguration();
      Xpp3Dom own = shared == null ? new Xpp3Dom("configuration") : new Xpp3Dom(shared);
      owner.setConfiguration(own);
      found.add(own);
    }
    return found;
  }

  private static String value(Xpp3Dom parent, String name, String otherwise) {
    Xpp3Dom child = parent.getChild(name);
    return child == null || child.getValue() == null ? otherwise : child.getValue();
  }

  private static void set(Xpp3Dom parent, String name, String value) {
    if (parent.getChild(name) == null) {
      parent.addChild(new Xpp3Dom(name));
    }
    parent.getChild(name).setValue(value);
  }
}
