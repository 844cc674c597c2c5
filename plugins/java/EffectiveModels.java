import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Base64;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Model;
import org.apache.maven.model.io.xpp3.MavenXpp3Writer;
import org.apache.maven.project.MavenProject;

/**
 * An extension of Maven that logs each project's effective model: with its parents, profiles and properties applied.
 * help:effective-pom does the same, but few machines have that plugin, and we are offline.
 */
public final class EffectiveModels extends AbstractMavenLifecycleParticipant {
    @Override
    public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
        for (MavenProject project : session.getProjects()) {
            Model model = project.getModel().clone();
            model.setModelEncoding("UTF-8");
            model.getProperties().putAll(session.getUserProperties());
            model.addProperty("houston.basedir", project.getBasedir().getPath());
            ByteArrayOutputStream xml = new ByteArrayOutputStream();
            try {
                new MavenXpp3Writer().write(xml, model);
            } catch (IOException cause) {
                throw new MavenExecutionException("writing the effective model", cause);
            }
            // Base64 keeps it on one line, whatever the log's encoding.
            System.out.println("[MODEL] " + Base64.getEncoder().encodeToString(xml.toByteArray()));
        }
    }
}
