# Sets up the JDK, Maven and Gradle for short runs, in which starting costs more than working.

JAVA_HOME=$(readlink -f "$ASSAY_TOOLCHAIN/bin/javac")
export JAVA_HOME="${JAVA_HOME%/bin/javac}" GRADLE_USER_HOME="$HOME/.gradle"
QUICK='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData'
TOOL_OPTIONS="$QUICK -Xshare:auto -XX:-PrintWarnings -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -Xmn64m"

has_maven() { [ -e "$ASSAY_TOOLCHAIN/bin/mvn" ]; }

use_tools() { # the folder of Assay's Maven extension; more options for the tool's JVM
  if has_maven; then
    export MAVEN_OPTS="$TOOL_OPTIONS -Dguice_bytecode_gen_option=DISABLED -Dmaven.ext.class.path=$1 $2 $MAVEN_OPTS"
    return
  fi
  # Gradle stays in the JVM that was started only if that has the very options that it wants.
  options="$TOOL_OPTIONS -Xms256m -Xmx2g -Dfile.encoding=UTF-8"
  export GRADLE_OPTS="$options $2"
  mkdir -p "$GRADLE_USER_HOME/init.d"
  cp "$ASSAY_SCRIPTS/init.gradle" "$GRADLE_USER_HOME/init.d/zz-assay.gradle"
  cat >>"$GRADLE_USER_HOME/gradle.properties" <<END

org.gradle.jvmargs=$options
org.gradle.daemon=false
org.gradle.parallel=false
org.gradle.caching=true
org.gradle.welcome=never
org.gradle.vfs.watch=false
org.gradle.warning.mode=none
org.gradle.configuration-cache=false
org.gradle.unsafe.configuration-cache=false
org.gradle.unsafe.isolated-projects=false
org.gradle.dependency.verification=off
org.gradle.java.installations.auto-detect=false
org.gradle.java.installations.auto-download=false
kotlin.compiler.execution.strategy=in-process
kotlin.incremental=false
kotlin.jvm.target.validation.mode=warning
END
}

use_environment() { # its folder; that of the caches which earlier builds left
  export ASSAY_REPOSITORY="$1/repository"
  if has_maven; then
    mkdir -p "$HOME/.m2"
    cp -rs "$ASSAY_REPOSITORY" "$HOME/.m2"
    echo '<settings><offline>true</offline></settings>' >"$HOME/.m2/settings.xml"
  else
    mkdir -p "$GRADLE_USER_HOME"
    [ ! -f "$1/properties" ] || cat "$1/properties" >>"$GRADLE_USER_HOME/gradle.properties"
    [ -d "$GRADLE_USER_HOME/caches" ] || [ ! -d "$2/caches" ] || cp -a "$2/caches" "$GRADLE_USER_HOME"
  fi
  use_tools "$1/extension"
  (. "$ASSAY_SCRIPTS/wrappers.sh" && serve_wrappers "$ASSAY_WORK/$ASSAY_BUILD_ROOT")
}
