sed -i '/staging/s/"checkout-v2": 0/"checkout-v2": 25/' flags.json
