// registries.js yarn|berry
// Gives yarn the registries and credentials that npm is set up with. None of it stays in the environment.
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");
const os = require("os");

const settings = {};
const userFile = `${os.homedir()}/.npmrc`;
for (const line of fs.existsSync(userFile) ? fs.readFileSync(userFile, "utf8").split("\n") : []) {
  const [, key, value] = /^\s*([^#;=\s]+)\s*=\s*"?(.*?)"?\s*$/.exec(line) || [];
  if (key) settings[key] = value.replace(/\$\{(\w+)\}/g, (_, name) => process.env[name] || "");
}
const usual = execFileSync("npm", ["config", "get", "registry"], {
  cwd: os.homedir(),
  encoding: "utf8",
}).trim();
const registryOf = (scope) => (settings[`${scope}:registry`] || usual).replace(/\/$/, "");

function yarn() {
  const address = (_, scope) => `${registryOf(scope)}/${scope || ""}`;
  fs.writeFileSync(
    "yarn.lock",
    fs.readFileSync("yarn.lock", "utf8").replace(/<registry>\/(@[^/%]+)?/g, address),
  );
  fs.writeFileSync(`${os.homedir()}/.yarnrc`, `registry "${registryOf()}"\n`);
}

function berry() {
  const { HTTP_PROXY, HTTPS_PROXY, http_proxy, https_proxy } = process.env;
  const own = { npmRegistryServer: registryOf(), npmScopes: {}, npmRegistries: {} };
  own.httpProxy = settings.proxy || HTTP_PROXY || http_proxy;
  own.httpsProxy = settings["https-proxy"] || HTTPS_PROXY || https_proxy;
  own.unsafeHttpWhitelist = [];
  for (const [key, value] of Object.entries({ ...settings, registry: usual })) {
    const [, subject, name] = /^(?:(.*):)?([^:]*)$/.exec(key);
    const secret = { _authToken: "npmAuthToken", _auth: "npmAuthIdent" }[name];
    if (name === "registry" && subject) own.npmScopes[subject.slice(1)] = { npmRegistryServer: value };
    if (name === "registry" && value.startsWith("http:"))
      own.unsafeHttpWhitelist.push(new URL(value).hostname);
    if (secret && subject)
      own.npmRegistries[subject.replace(/\/$/, "")] = { npmAlwaysAuth: true, [secret]: value };
  }
  fs.writeFileSync(`${os.homedir()}/.yarnrc.yml`, JSON.stringify(own));
}

({ yarn, berry })[process.argv[2]]();
