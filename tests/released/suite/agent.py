from pathlib import Path


def answer(request):
    with Path(__file__).with_name("calls.log").open("a") as log:
        print("function", file=log)
    calls = [{"name": "add", "arguments": {"terms": [2, 2]}}]
    return {"output": "TOTAL: 4", "tool_calls": calls, "usage": {"input": 5, "output": 1}}


def brief(case, answer):
    return len(answer["output"]) < 20, f"{case['id']} has {len(answer['output'])} characters"
