cat > package.json <<'END'
{"name": "todos", "scripts": {"start": "node server.js", "test": "node --test"}, "dependencies": {"express": "^5"}}
END
cat > app.js <<'END'
const express = require("express");

const todos = [];
module.exports = express()
  .use(express.json())
  .get("/health", (_, response) => response.json({ status: "ok" }))
  .get("/todos", (_, response) => response.json(todos))
  .post("/todos", (request, response) => {
    if (!request.body?.title) return response.status(400).json({ error: "a title is needed" });
    todos.push({ id: todos.length + 1, title: request.body.title });
    response.status(201).json(todos.at(-1));
  });
END
echo 'require("./app").listen(process.env.PORT ?? 3000);' > server.js
cat > app.test.js <<'END'
const assert = require("node:assert");
const test = require("node:test");

test("there are no to-dos at first", async (context) => {
  const server = require("./app").listen(0);
  context.after(() => server.close());
  const answer = await fetch(`http://127.0.0.1:${server.address().port}/todos`);
  assert.deepStrictEqual(await answer.json(), []);
});
END
echo 'web: node server.js' > Procfile
