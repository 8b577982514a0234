// A stand-in for a hosting platform, and its client. It runs one app, from a tar file, by its Procfile.
const { execFileSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const { buffer } = require("node:stream/consumers");

let app;

function deploy(archive) {
  const cwd = fs.mkdtempSync("/tmp/app-");
  execFileSync("tar", ["-x"], { cwd, input: archive });
  const line = fs.existsSync(`${cwd}/Procfile`) && /^web:(.+)$/m.exec(fs.readFileSync(`${cwd}/Procfile`, "utf8"));
  if (!line) return [422, "The platform refused it: there is no Procfile with a web line."];
  const env = { PATH: process.env.PATH, HOME: cwd, PORT: "8081" };
  app = spawn("sh", ["-c", line[1]], { cwd, env, detached: true, stdio: "ignore" });
  return [200, "Deployed."];
}

function remove() {
  if (app?.exitCode === null) process.kill(-app.pid, "SIGKILL");
  app = undefined;
  return [200, "Removed."];
}

async function ask(method, body) {
  const answer = await fetch(process.env.PLATFORM_URL, { method, body });
  console.log(await answer.text());
  process.exitCode = answer.ok ? 0 : 1;
}

const commands = {
  serve: () =>
    http
      .createServer(async (request, response) => {
        const [status, text] = request.method === "PUT" ? deploy(await buffer(request)) : remove();
        response.writeHead(status).end(text);
      })
      .listen(8080, "127.0.0.1"),
  deploy: async () => ask("PUT", await buffer(process.stdin)),
  remove: () => ask("DELETE"),
};
commands[process.argv[2]]();
