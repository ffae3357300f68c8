import csv
import json

from pytest import approx  # noqa: PT013

from tests.support.cli import Cli, numbered_cases, write_lines, write_suite


def test_two_models_on_gsm8k_give_the_paired_vector(reference, tmp_path):
    data, names = reference / "gsm8k", ("175b_finetuning", "6b_verification")
    suite = {
        "name": "gsm8k",
        "cases": str(data / "cases.jsonl"),
        "targets": {n: {"kind": "recorded", "path": str(data / f"{n}.jsonl")} for n in names},
        "checks": [{"name": "answer", "kind": "final_answer", "marker": "A:", "compare": "number"}],
    }
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    cli = Cli(tmp_path)
    cli("run", expect=0)
    paired = cli("compare", *names, "--json", expect=0).json["targets"][names[1]]["overall"]
    assert (paired["cases"], paired["gained"]["count"], paired["lost"]["count"]) == (1319, 209, 152)
    assert paired["difference"] == approx(0.043215, abs=1e-6)
    assert paired["standard_error"] == approx(0.014361, abs=1e-6)
    assert paired["p_value"] == approx(0.00315066, abs=1e-8)


def test_tau_bench_gives_its_published_pass_hat_k(reference, tmp_path):
    with (reference / "tau-bench" / "rewards.csv").open() as file:
        answers = [
            {
                "case": f"c{trial['task_id']}",
                "repeat": int(trial["trial"]),
                "output": "42" if float(trial["reward"]) == 1 else "no",
            }
            for trial in csv.DictReader(file)
        ]
    write_lines(tmp_path / "trials.jsonl", answers)
    targets = {"agent": {"kind": "recorded", "path": "trials.jsonl"}}
    write_suite(tmp_path, numbered_cases(50), targets=targets, repeats=4)
    trials = Cli(tmp_path)("run", "--json", expect=0).json["targets"]["agent"]["overall"]["trials"]
    assert list(trials["pass_hat_k"].values()) == approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
