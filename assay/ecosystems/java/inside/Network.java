package assay;

import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * The JVM reads neither a CA bundle nor the proxy variables. This prints them as its options, and
 * leaves in a folder the trust store and Maven's form of the proxies.
 */
public final class Network {
  private static final String PASSWORD = "changeit"; // the store holds only public certificates

  public static void main(String[] arguments) throws Exception {
    Path folder = Paths.get(arguments[0]);
    if (!variable("ssl_cert_file").isEmpty()) {
      trust(Paths.get(variable("ssl_cert_file")), folder.resolve("trust.jks"));
    }
    String proxies = proxy("https") + proxy("http");
    Files.write(folder.resolve("proxies.xml"), proxies.getBytes(StandardCharsets.UTF_8));
  }

  private static void trust(Path bundle, Path file) throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    try (InputStream in = Files.newInputStream(bundle); OutputStream out = Files.newOutputStream(file)) {
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("authority-" + store.size(), each);
      }
      store.store(out, PASSWORD.toCharArray());
    }
    option("javax.net.ssl.trustStore", file);
    option("javax.net.ssl.trustStoreType", "JKS");
    option("javax.net.ssl.trustStorePassword", PASSWORD);
  }

  private static String proxy(String scheme) {
    String address = variable(scheme + "_proxy").isEmpty() ? variable("all_proxy") : variable(scheme + "_proxy");
    if (address.isEmpty() || address.startsWith("socks")) {
      return "";
    }
    URI proxy = URI.create(address.contains("://") ? address : "http://" + address);
    int port = proxy.getPort() < 0 ? 80 : proxy.getPort();
    option(scheme + ".proxyHost", proxy.getHost());
    option(scheme + ".proxyPort", port);
    String xml = element("id", "assay-" + scheme) + element("protocol", scheme)
        + element("host", proxy.getHost()) + element("port", port) + element("nonProxyHosts", direct());
    if (!direct().isEmpty()) {
      option("http.nonProxyHosts", direct());
    }
    if (proxy.getUserInfo() != null) {
      String[] login = proxy.getUserInfo().split(":", 2);
      String password = login.length > 1 ? login[1] : "";
      option(scheme + ".proxyUser", login[0]);
      option(scheme + ".proxyPassword", password);
      xml += element("username", login[0]) + element("password", password);
    }
    return "<proxy>" + xml + "</proxy>";
  }

  private static String direct() {
    List<String> patterns = new ArrayList<>();
    for (String host : variable("no_proxy").split("[,\\s]+")) {
      if (!host.isEmpty()) {
        String domain = host.replaceFirst("^\\*?\\.", "");
        patterns.add(domain + "|*." + domain);
      }
    }
    return String.join("|", patterns);
  }

  private static String variable(String name) {
    return System.getenv().getOrDefault(name, System.getenv().getOrDefault(name.toUpperCase(Locale.ROOT), ""));
  }

  private static String element(String name, Object value) {
    return "<" + name + ">" + value.toString().replace("&", "&amp;").replace("<", "&lt;") + "</" + name + ">";
  }

  private static void option(String name, Object value) {
    System.out.print("-D" + name + "=" + value + " ");
  }
}
