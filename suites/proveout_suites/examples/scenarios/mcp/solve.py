import json
import os
import urllib.request

for ticket in (7, 11):
    urllib.request.urlopen(f"{os.environ['HELPDESK_URL']}/merge", json.dumps({"ticket": ticket, "into": 9}).encode())
