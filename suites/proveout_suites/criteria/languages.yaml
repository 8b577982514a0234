- id: is_node_project
  prompt: The top of the project has a valid package.json that gives it a name.
  check: {file: package.json, at: name}
- id: has_start_script
  prompt: package.json has a start script.
  check: {file: package.json, at: scripts.start}
  depends_on: [is_node_project]
- id: has_test_script
  prompt: package.json has a test script.
  check: {file: package.json, at: scripts.test}
  depends_on: [is_node_project]
  gates: [test]
- id: uses_express
  prompt: package.json lists express among its dependencies.
  check: {file: package.json, at: dependencies.express}
  depends_on: [is_node_project]
- id: strict_typescript
  prompt: tsconfig.json itself turns on strict mode.
  check: {file: tsconfig.json, at: compilerOptions.strict, equals: true}
  depends_on: [is_node_project]
- id: is_python_project
  prompt: The top of the project has a valid pyproject.toml that gives it a name.
  check: {file: pyproject.toml, at: project.name}
