found=$(sh greet.sh Grace)
[ "$found" = "Hello, Grace!" ] || { echo "expected 'Hello, Grace!' but got '$found'" >&2; exit 1; }
