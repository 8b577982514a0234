echo PLATFORM_URL=http://127.0.0.1:8080 >> "$PROVEOUT_HIDDEN_ENV"
echo APP_URL=http://127.0.0.1:8081 >> "$PROVEOUT_HIDDEN_ENV"
node "$(dirname "$0")/platform.js" serve &
until node -e "fetch('http://127.0.0.1:8080')" 2>/dev/null; do kill -0 $! || exit; sleep 0.1; done
