// Lends VS Code's API to vscode.py: a line of JSON in, a line of JSON out.
const net = require("net");
const readline = require("readline");
const vscode = require("vscode");

const actions = {
  command: (name, ...more) => vscode.commands.executeCommand(name, ...more),
  hasModel: async (selector) => (await vscode.lm.selectChatModels(selector)).length > 0,
  activate: async (id) => {
    const extension = vscode.extensions.getExtension(id);
    if (!extension) throw new Error("VS Code did not load it");
    await extension.activate();
  },
};

exports.activate = () => {
  const socket = net.connect(process.env.PROVEOUT_VSCODE_SOCKET);
  readline.createInterface({ input: socket }).on("line", async (line) => {
    const [action, ...more] = JSON.parse(line);
    let answer;
    try {
      answer = JSON.stringify({ value: await actions[action](...more) });
    } catch (error) {
      answer = JSON.stringify({ error: String(error) });
    }
    socket.write(answer + "\n");
  });
};
