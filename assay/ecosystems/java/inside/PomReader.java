package assay;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.model.Build;
import org.apache.maven.model.Model;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.io.DefaultModelReader;
import org.eclipse.sisu.Priority;

/** Maven fetches and loads a build's extensions as it reads the poms, before TestsOnly can drop them. */
@Named
@Singleton
@Priority(1)
public final class PomReader extends DefaultModelReader {
  @Override
  public Model read(InputStream input, Map<String, ?> options) throws IOException {
    Model model = super.read(input, options);
    Build build = model.getBuild();
    if (build != null) {
      build.getPlugins().forEach(PomReader::keepUnloaded);
      if (build.getPluginManagement() != null) {
        build.getPluginManagement().getPlugins().forEach(PomReader::keepUnloaded);
      }
    }
    return model;
  }

  private static void keepUnloaded(Plugin plugin) {
    if (TestsOnly.isNoTest(plugin)) {
      plugin.setExtensions(false);
    }
  }
}
