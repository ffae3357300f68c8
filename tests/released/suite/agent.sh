cat > /dev/null
echo program >> calls.log
echo 'Gladly. TOTAL: 2'
echo '{"_meta": {"usage": {"input": 5, "output": 1}}}'
