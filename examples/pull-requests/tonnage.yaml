models: [digits]
timeout: 10m
check: python evaluate.py "$OUT/model.pte" > "$METRICS"
budget:
  size: +5%
  metrics:
    accuracy: {min: 0.9, max_drop: 0.02}

configs:
  fp32:
    run: python train.py "$OUT"
    cache: {inputs: [train.py, digits.py, evaluate.py], fingerprint: [python -m pip freeze]}
  int8:
    needs: fp32
    run: python quantise.py "$IN" "$OUT"
