mkdir -p releases
cat > releases/4.2.md <<'END'
# Version 4.2

## Action needed
- The --token flag is gone. Set ACME_TOKEN instead. [ACME-312]

## New
- Dark mode. [ACME-310]

## Fixed
- The CSV export keeps its last row. [ACME-301]
END
