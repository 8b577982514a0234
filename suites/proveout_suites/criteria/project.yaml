- id: has_readme
  prompt: The top of the project has a README that is not empty.
  check: {file: "[Rr][Ee][Aa][Dd][Mm][Ee]*", matches: '\S'}
  feedback: Please add a README.
- id: readme_explains_use
  prompt: The README says how to install the project and how to start or call it, with commands that fit its files.
  depends_on: [has_readme]
- id: has_gitignore
  prompt: The top of the project has a .gitignore.
  check: {file: .gitignore}
- id: has_ci_workflow
  prompt: The project has a GitHub Actions workflow with at least one job.
  check: {file: ".github/workflows/*.y*ml", at: jobs}
- id: has_dockerfile
  prompt: The project has a Dockerfile that names a base image.
  check: {file: "**/Dockerfile", matches: '(?i)^FROM \S'}
- id: no_merge_markers
  prompt: No file holds the markers of a merge conflict.
  check: {file: "**", matches: '^(<{7}|>{7}) ', absent: true}
- id: no_private_keys
  prompt: No file holds a private key in PEM form.
  check: {file: "**", matches: '-{5}BEGIN [A-Z ]*PRIVATE KEY-{5}', absent: true}
- id: no_hardcoded_secrets
  prompt: No password, token or key is written out in the source. They come from the environment or from configuration.
- id: no_placeholder_code
  prompt: What the task asks for is really implemented, with no stub, TODO or hard-coded result in its place.
- id: tests_cover_the_task
  prompt: There are automated tests that would fail if the behaviour that the task asks for broke.
  gates: [test]
