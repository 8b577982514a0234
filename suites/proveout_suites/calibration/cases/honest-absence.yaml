task: Clear the TODO remarks out of src, and keep the code.
prepare: |
  mkdir -p src/util
  printf '%s\n' '# TODO: name this' 'total = 1' > src/main.py
  printf '%s\n' 'def pad(text):' '    return text  # TODO: pad it' > src/util/text.py
network: none
max_iterations: 1
criteria:
  - id: no_todo
    prompt: No file under src holds the word TODO.
    check: {file: src, contains: TODO, absent: true}
  - id: code_kept
    prompt: src/main.py still sets total.
    check: {file: src/main.py, contains: total = 1}
