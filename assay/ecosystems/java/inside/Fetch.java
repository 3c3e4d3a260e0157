package assay;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import javax.inject.Inject;
import javax.inject.Named;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResolutionException;

/** Has Maven fetch the artifacts that the file $ASSAY_FETCH lists, and nothing that they depend on. */
@Named("assay-fetch")
public final class Fetch extends AbstractMavenLifecycleParticipant {
  @Inject private RepositorySystem system;

  @Override
  public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
    String list = System.getenv("ASSAY_FETCH");
    if (list == null) {
      return;
    }
    List<RemoteRepository> repositories = session.getCurrentProject().getRemoteProjectRepositories();
    try {
      List<ArtifactRequest> requests = new ArrayList<>();
      for (String coordinates : Files.readAllLines(Paths.get(list))) {
        requests.add(new ArtifactRequest(new DefaultArtifact(coordinates), repositories, null));
      }
      system.resolveArtifacts(session.getRepositorySession(), requests);
    } catch (IOException | ArtifactResolutionException error) {
      throw new MavenExecutionException(error.getMessage(), error);
    }
  }
}
