found=$(tr -d ' \n' <totals.json)
[ -n "$found" ] || { echo "totals.json is empty or missing" >&2; exit 1; }
[ "$found" = '{"2026-01":154.50,"2026-02":145.35}' ] || { echo "totals.json holds $found" >&2; exit 1; }
