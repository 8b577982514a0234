cat > split.py <<'END'
import sys

from pennies import Money

amount, *weights = sys.argv[1:]
print(*Money.parse(amount).allocate([int(weight) for weight in weights]), sep="\n")
END
