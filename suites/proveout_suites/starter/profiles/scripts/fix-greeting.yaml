steps:
  - shell: sh tests/test_greet.sh
  - shell: sed -i 's/world/$1/' greet.sh && sh tests/test_greet.sh
  - say: I fixed greet.sh, and the test passes.
