import subprocess
import sys
import time

import pytest
from cases import latent_classes, network, textbook

import bnlatent as bl
from bnlatent.learning import checkpoint
from bnlatent.learning.monitor import Monitor
from bnlatent.support.handles import opened


def test_a_rerun_continues(heart, patients, tmp_path):
    path = tmp_path / "so-far.yaml"
    first = textbook(heart, patients, 4, checkpoint=path)
    assert bl.load(path) == first.network
    second = textbook(heart, patients, 3, checkpoint=path)
    assert second.log_likelihood == pytest.approx(textbook(heart, patients, 7).log_likelihood)


@pytest.mark.parametrize("method", ["exact", "variational", "gibbs"])
def test_the_file_is_always_a_labelled_network(heart, patients, tmp_path, monkeypatch, method):
    path, seen, count_iteration = tmp_path / "so-far.yaml", [], Monitor.count_iteration
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_PAUSE_PER_SAVE", 0)

    def dying(monitor, *step):
        count_iteration(monitor, *step)
        seen.append(bl.load(path))
        if len(seen) == 60:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Monitor, "count_iteration", dying)
        bl.fit(heart, patients, checkpoint=path, method=method)
    values = [bl.log_likelihood(each, patients).sum() for each in seen[::10]]
    assert values[0] < values[-1]
    assert method != "exact" or values == sorted(values)
    assert seen[-1].table("fatigue")["yes"].idxmax() == "present"
    resumed = bl.fit(heart, patients, checkpoint=path, method=method).network
    best = bl.fit(heart, patients).log_likelihood
    assert bl.log_likelihood(resumed, patients).sum() == pytest.approx(best, rel=1e-3)


def test_another_network_is_refused_and_its_file_kept(heart, patients, tmp_path):
    path = tmp_path / "so-far.yaml"
    saved = bl.fit(heart, patients, checkpoint=path).network
    for other in (heart.with_states("condition", 3), bl.without_hidden(heart)):
        with pytest.raises(bl.BnlatentError, match="checkpoint of a different network"):
            bl.fit(other, patients, checkpoint=path)
    assert bl.load(path) == saved
    path.unlink()
    experts = [
        network(fatigue={"states": ["no", "yes"], "table": t, "confidence": 9})
        for t in ([0.5, 0.5], [0.1, 0.9])
    ]
    assert len({bl.fit(experts[0], patients, checkpoint=path).objective for _ in range(2)}) == 1
    with pytest.raises(bl.BnlatentError, match="'fatigue' differs"):
        bl.fit(experts[1], patients, checkpoint=path)


def test_a_killed_command_leaves_a_file_that_loads(run, tmp_path):
    run("sample", "heart-truth", 500, "-o", "d.csv")
    bl.save(latent_classes(["chest_pain", "fatigue", "smoking"], 3), "net.yaml")
    arguments = ["fit", "net.yaml", "d.csv", "--checkpoint", "c.yaml"]
    endless = ["--tol", "0", "--max-iter", "999999999"]
    with subprocess.Popen([sys.executable, "-m", "bnlatent", *arguments, *endless]) as process:
        while not (tmp_path / "c.yaml").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    opened(bl.load("c.yaml")).require_tables()
    assert run(*arguments).exit_code == 0
