"""Several ranks train as one does, under any launcher, and a job ends cleanly when one of them does not."""

import contextlib
import fcntl
import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from programs import (
    BIN,
    in_namespaces,
    metrics,
    run,
    same_tensors,
    started,
    steps_done,
    train,
    training_arguments,
    wait_until,
    weights,
)

# Adam divides by the gradient's size, which blows rounding up unless epsilon is large.
COMMON = ["train.epsilon=1e-3", "train.bucket_mb=0.3", "train.warmup_steps=3", "train.ema_decay=0.5"]
COMMON += ["train.max_grad_norm=0.05", "validation.hold_out=2", "validation.steps=2"]
ENDLESS = ["train.steps=100000", "train.hang_timeout=4"]


@pytest.fixture(scope="module")
def alone(scenes, tmp_path_factory):
    output = tmp_path_factory.mktemp("alone")
    train(scenes, output, *COMMON, "train.batch_size=6")
    return output


def assert_same_run(output, expected):
    for name in ("metrics.jsonl", "validation.jsonl"):
        assert metrics(output, name)[-1]["step"] == 4
    for line, other in zip(metrics(output), metrics(expected), strict=True):
        assert line == pytest.approx(other, rel=1e-4, abs=1e-9)
    assert metrics(output, "validation.jsonl")[-1] == pytest.approx(metrics(expected, "validation.jsonl")[-1], rel=1e-3)
    ours, theirs = weights(output), weights(expected)
    # The zero convolutions are nothing but their updates.
    for name in ours:
        assert (ours[name] - theirs[name]).norm() <= 1e-3 * theirs[name].norm(), name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def as_srun_tasks(count):
    step = {"SLURM_STEP_NUM_TASKS": str(count), "SLURM_STEP_NUM_NODES": "1", "MASTER_PORT": free_port()}
    return [step | {"SLURM_PROCID": str(i), "SLURM_LOCALID": str(i), "OMP_NUM_THREADS": "1"} for i in range(count)]


def ranks_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    return {
        int(re.search(rb"(?:^|\0)RANK=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())[1]): int(pid)
        for pid in children
    }


def is_gone(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    return True


@pytest.mark.parametrize(
    "split",
    [
        ["train.batch_size=3", "--nproc=2"],
        ["train.batch_size=1", "train.accumulation=2", "mcr.branches=in_turn", "train.recompute=true", "--nproc=3"],
    ],
    ids=["two", "three"],
)
def test_ranks_train_as_one_does(scenes, alone, tmp_path, split):
    train(scenes, tmp_path, *COMMON, *split)
    assert_same_run(tmp_path, alone)
    assert len(list(tmp_path.glob("latents/*/*"))) == 6


def test_the_mini_unet_trains_on_ranks_too(scenes, tmp_path):
    for ranks in (1, 2):
        settings = ["vae=models/mini-base/vae", f"data.images={scenes}", "train.steps=2", "train.device=cpu"]
        settings += [f"train.batch_size={4 // ranks}", f"output={tmp_path}/{ranks}", "validation.hold_out=1"]
        run("mcr_mini", "unet", "--config=mini_unet", f"--nproc={ranks}", "--set", *settings, cwd=BIN.parents[1])
    for name in ("metrics.jsonl", "validation.jsonl"):
        assert metrics(tmp_path / "2", name)[-1] == pytest.approx(metrics(tmp_path / "1", name)[-1], rel=1e-4)


def test_a_run_continues_on_another_number_of_ranks(scenes, alone, tmp_path):
    for steps, ranks in ((1, 2), (2, 1), (4, 3)):
        said = train(
            scenes, tmp_path, *COMMON, f"train.steps={steps}", f"train.batch_size={6 // ranks}", f"--nproc={ranks}"
        )
        assert "warning" not in said
    assert_same_run(tmp_path, alone)
    said = train(scenes, tmp_path, *COMMON, "train.steps=5")
    assert "an update had 6 photos on 3 rank(s), and now has 2 on 1" in said


def test_under_torchrun(scenes, alone, tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--no-python"]
    arguments = training_arguments(scenes, tmp_path, *COMMON, "train.batch_size=3")
    twice = ["sh", "-ec", '"$@" train.steps=2; "$@"', "script", BIN / "mcr_train", *arguments]
    assert "continuing" in run(sys.executable, *launch, f"--master-port={free_port()}", *twice)
    assert_same_run(tmp_path, alone)


def test_with_sruns_environment(scenes, alone, tmp_path):
    first, second = (started(scenes, tmp_path, *COMMON, "train.batch_size=3", environment=e) for e in as_srun_tasks(2))
    with second as follower, first as leader:
        assert (leader.wait(120), follower.wait(120)) == (0, 0), leader.stdout.read()
    assert_same_run(tmp_path, alone)


def test_two_nodes_that_share_no_output_folder(scenes, alone, tmp_path):
    script = f"""
        mount -t tmpfs none /run; ip netns add second
        ip link add near type veth peer name far netns second
        ip address add 10.0.0.1/24 dev near; ip -n second address add 10.0.0.2/24 dev far
        for link in lo near; do ip link set $link up; done
        for link in lo far; do ip -n second link set $link up; done
        export SLURM_STEP_NUM_NODES=2 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST='10.0.0.[1-2]' SLURM_JOB_ID=5
        SLURM_PROCID=1 ip netns exec second "$@" train.steps=2 train.batch_size=3 output={tmp_path}/second &
        SLURM_PROCID=0 "$@" train.steps=2 train.batch_size=3; wait $!
        SLURM_PROCID=1 ip netns exec second "$@" train.batch_size=1 output={tmp_path}/second --nproc=3 &
        SLURM_PROCID=0 "$@" train.batch_size=1 --nproc=3; wait $!"""
    said = in_namespaces(script, BIN / "mcr_train", *training_arguments(scenes, tmp_path / "first", *COMMON))
    assert "continuing" in said
    assert "in 6 rank(s)" in said
    assert_same_run(tmp_path / "first", alone)


def listening_addresses(pids):
    links = {str(file.readlink()) for pid in pids for file in Path(f"/proc/{pid}/fd").iterdir() if file.is_socket()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links]


def test_one_node_listens_on_loopback_and_a_killed_launcher_leaves_nothing(scenes, tmp_path):
    with started(scenes, tmp_path, *ENDLESS, "--nproc=2") as launcher:
        wait_until(lambda: steps_done(tmp_path))
        ranks = ranks_of(launcher).values()
        assert set(listening_addresses([launcher.pid, *ranks])) == {"0100007F"}
        for pid in ranks:
            os.kill(pid, signal.SIGSTOP)  # so that they cannot notice and end by themselves
    wait_until(lambda: all(map(is_gone, ranks)))


@pytest.mark.parametrize(
    ("rank", "cause", "message"),
    [(1, signal.SIGKILL, "died of signal 9"), (2, signal.SIGSTOP, "is frozen"), (0, signal.SIGSTOP, "is frozen")],
)
def test_a_dead_or_frozen_rank_is_named_and_ends_the_job(scenes, tmp_path, rank, cause, message):
    with started(scenes, tmp_path, *ENDLESS, "--nproc=3") as launcher:
        wait_until(lambda: steps_done(tmp_path))
        ranks = ranks_of(launcher)
        os.kill(ranks[rank], cause)
        said = launcher.communicate(timeout=60)[0]
    assert launcher.returncode == 1
    assert re.findall(r"error: rank (\d)", said) == [str(rank)], said
    assert message in said
    assert all(map(is_gone, ranks.values()))


@pytest.mark.parametrize(("victim", "cause"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (0, signal.SIGSTOP)])
def test_without_our_launcher_the_survivor_names_the_other(scenes, tmp_path, victim, cause):
    first, second = (started(scenes, tmp_path, *ENDLESS, environment=e) for e in as_srun_tasks(2))
    with first as leader, second as follower:
        wait_until(lambda: steps_done(tmp_path))
        assert set(listening_addresses([leader.pid, follower.pid])) == {"0100007F"}
        (leader, follower)[victim].send_signal(cause)
        survivor = (follower, leader)[victim]
        assert re.search(f"error: rank {victim} .*has died", survivor.communicate(timeout=60)[0])
        assert survivor.returncode == 1


def test_a_rank_that_never_comes_is_named(scenes, tmp_path):
    said = train(scenes, tmp_path, "train.hang_timeout=1", status=1, env=os.environ | as_srun_tasks(2)[0])
    assert "rank 1 has not started" in said


def test_a_rank_that_is_stuck_on_a_file_is_named(scenes, tmp_path):
    own = shutil.copytree(scenes, tmp_path / "own")
    first, second = (
        started(scenes, tmp_path / "run", *ENDLESS, f"data.masks={data}/masks", environment=environment)
        for data, environment in zip((scenes, own), as_srun_tasks(2), strict=True)
    )
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with first as leader, second as follower, (own / "masks/00000.png").open() as mask:
        wait_until(lambda: steps_done(tmp_path / "run"))

        def lease():  # which blocks whoever else opens the file, as a hung file server would
            with contextlib.suppress(BlockingIOError):
                return fcntl.fcntl(mask, fcntl.F_SETLEASE, fcntl.F_WRLCK) == 0

        wait_until(lease)
        said = leader.communicate(timeout=40)[0] + follower.communicate(timeout=40)[0]
    signal.signal(signal.SIGIO, before)
    assert re.search(r"error: rank 1 \([^)]*\) hangs", said), said


def test_a_busy_rank_is_not_hung(scenes, tmp_path):
    """Rank 1 has no photo to validate, and waits for many times the timeout."""
    settings = ["train.steps=1", "train.hang_timeout=2", "validation.hold_out=1", "validation.steps=700"]
    train(scenes, tmp_path, *settings, "--nproc=2")
    assert metrics(tmp_path, "validation.jsonl")[0]["psnr_hole"] > 0


@pytest.mark.parametrize(("key", "values"), [("train.seed", (0, 1)), ("data.mask_preset", ("thin", "thick"))])
def test_ranks_that_disagree_are_refused(scenes, tmp_path, key, values):
    first, second = (
        started(scenes, tmp_path, f"{key}={value}", environment=e)
        for value, e in zip(values, as_srun_tasks(2), strict=True)
    )
    with first as leader, second as follower:
        said = leader.communicate(timeout=60)[0] + follower.communicate(timeout=60)[0]
    assert said.replace('"', "").count(f"rank 1: {key} is {values[1]} here, and {values[0]} on rank 0") == 1
    assert (leader.returncode, follower.returncode) == (2, 2)


def test_a_broken_photo_is_named_once_and_replaced_alike_on_any_ranks(scenes, tmp_path):
    images = shutil.copytree(scenes / "images", tmp_path / "images")
    os.truncate(images / "00002.png", 200)
    for ranks in (1, 3):
        settings = [*COMMON, "validation.hold_out=0", f"train.batch_size={6 // ranks}", f"--nproc={ranks}"]
        assert train(tmp_path, tmp_path / str(ranks), *settings).count("00002.png") == 1
    for line, other in zip(metrics(tmp_path / "3"), metrics(tmp_path / "1"), strict=True):
        assert line == pytest.approx(other, rel=1e-4, abs=1e-9)


def test_a_refusal_is_told_once_and_touches_nothing(scenes, alone, tmp_path):
    output = shutil.copytree(alone, tmp_path / "run")
    said = train(scenes, output, *COMMON, "train.seed=1", "--nproc=3", status=2)
    assert said.count("train.seed was 0") == said.count("error") == 1
    assert same_tensors(weights(output), weights(alone))
