// registries.js npm|yarn|berry
// Points a package manager at the registries that the user's .npmrc and the project's name. The relay adds logins.
"use strict";
const fs = require("fs");
const os = require("os");

const PUBLIC = "https://registry.npmjs.org";
const { npm_config_registry, NPM_CONFIG_REGISTRY, http_proxy, https_proxy } = process.env;
const settings = { registry: npm_config_registry || NPM_CONFIG_REGISTRY || PUBLIC };
for (const file of [`${os.homedir()}/.npmrc`, ".npmrc"].filter(fs.existsSync)) {
  for (const [, key, value] of fs.readFileSync(file, "utf8").matchAll(/^([^=\n]+)=(.*)$/gm))
    settings[key] = value;
}
const registryOf = (scope) => (settings[`${scope}:registry`] || settings.registry).replace(/\/$/, "");

// Without a tarball's address npm first fetches the list of all its releases, which is most of an install.
function npm() {
  const lock = JSON.parse(fs.readFileSync("package-lock.json", "utf8"));
  for (const [place, entry] of Object.entries(lock.packages || {})) {
    const name = entry.name || place.split("node_modules/").pop();
    if (entry.integrity && !entry.resolved && registryOf(name.split("/")[0]) === PUBLIC)
      entry.resolved = `${PUBLIC}/${name}/-/${name.split("/").pop()}-${entry.version}.tgz`;
  }
  fs.writeFileSync("package-lock.json", JSON.stringify(lock));
}

function yarn() {
  const address = (_, scope) => `${registryOf(scope)}/${scope || ""}`;
  fs.writeFileSync(
    "yarn.lock",
    fs.readFileSync("yarn.lock", "utf8").replace(/<registry>\/(@[^/%]+)?/g, address),
  );
  fs.writeFileSync(`${os.homedir()}/.yarnrc`, `registry "${registryOf()}"\n`);
}

function berry() {
  const own = { npmRegistryServer: registryOf(), npmScopes: {}, unsafeHttpWhitelist: [] };
  Object.assign(own, { httpProxy: http_proxy, httpsProxy: https_proxy });
  if (settings["fetch-retries"]) own.httpRetry = Number(settings["fetch-retries"]);
  for (const [key, value] of Object.entries(settings).filter(([key]) => /(^|:)registry$/.test(key))) {
    if (key !== "registry") own.npmScopes[key.split(":")[0].slice(1)] = { npmRegistryServer: value };
    if (value.startsWith("http:")) own.unsafeHttpWhitelist.push(new URL(value).hostname);
  }
  fs.writeFileSync(`${os.homedir()}/.yarnrc.yml`, JSON.stringify(own));
}

({ npm, yarn, berry })[process.argv[2]]();
