"""Reaching a server, and carrying on when it goes away."""

import contextlib
import re
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SMALL = ["fill", "range", "--dtype=int8", "--shape=3"]
COUNT = 2**25
LARGE = ["fill", "range", "--dtype=int32", f"--shape={COUNT}", "--format=raw"]


@pytest.fixture
def silent_port():
    """A loopback port that is taken, and refuses connections until told to listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held, f"127.0.0.1:{held.getsockname()[1]}"


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def assert_counts(client, head):
    data = head + client.stdout.read()
    assert client.wait() == 0, client.stderr.read()
    assert np.array_equal(np.frombuffer(data, "i4"), np.arange(COUNT, dtype="i4"))


@pytest.mark.parametrize("listening", [False, True])
def test_no_server_at_the_address_is_not_waited_for(cli, tmp_path, silent_port, listening):
    held, address = silent_port
    if listening:
        held.listen()
    message = cli.fails(3, *SMALL, "--server", address, "--resume-timeout=1h", "-o", "x.npy")
    assert f"no server answers at {address}" in message and message.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_variable_names_the_server_and_the_flag_wins(cli, server, silent_port):
    env = {"TENSORWELL_SERVER": silent_port[1]}
    assert silent_port[1] in cli.fails(3, *SMALL, env=env)
    assert cli.text(*SMALL, "--server", server.address, env=env) == "[0 1 2]\n"
    assert cli.text(*SMALL, "--server=", env=env) == "[0 1 2]\n"


def test_a_proxy_does_not_capture_loopback(cli, server, silent_port):
    env = {"http_proxy": f"http://{silent_port[1]}", "no_proxy": "", "no_grpc_proxy": ""}
    for address in (server.address, server.address.replace("127.0.0.1", "localhost")):
        assert cli.text(*SMALL, "--server", address, env=env) == "[0 1 2]\n"


def test_a_unix_socket(cli, start_server):
    start_server(listen="unix:well.sock")
    assert cli.text(*SMALL, "--server=unix:well.sock") == "[0 1 2]\n"


def test_health_follows_the_server(cli, server):
    assert cli.text("health", "--server", server.address) == "serving\n"
    server.process.send_signal(signal.SIGSTOP)
    assert "timeout" in cli.fails(1, "health", "--server", server.address, "--timeout=200ms")
    server.kill()
    assert server.address in cli.fails(1, "health", "--server", server.address)


def test_a_server_out_of_files_says_so_and_recovers(cli, start_server):
    server = start_server("--health-listen=127.0.0.1:0")
    wait_until(lambda: "health on" in server.log.read_text())
    probe = ["health", "--server", re.search(r"health on ([\d.:]+)", server.log.read_text())[1]]
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    host, port = server.address.split(":")
    with contextlib.ExitStack() as idle:
        for _ in range(80):
            idle.enter_context(socket.create_connection((host, int(port))))
        wait_until(lambda: "out of file descriptors" in server.log.read_text())
        assert cli.run(*probe, "--timeout=1").returncode == 1
    assert cli.text(*SMALL, "--server", server.address) == "[0 1 2]\n"
    wait_until(lambda: cli.run(*probe).returncode == 0)


def test_a_fill_outlives_its_connections_age(cli, start_server):
    server = start_server("--connection-age-seconds=1")
    client = cli.start(*LARGE, "--server", server.address)
    head = client.stdout.read(1 << 20)
    time.sleep(1.5)
    assert_counts(client, head)


def test_a_fill_outlives_a_restart(cli, start_server):
    first = start_server()
    client = cli.start(*LARGE, "--server", first.address)
    head = client.stdout.read(1 << 20)
    first.kill()
    start_server(listen=first.address)
    assert_counts(client, head)


def test_a_fill_moves_to_another_replica(cli, start_server):
    first, second = start_server(), start_server()
    second.kill()
    client = cli.start(*LARGE, "--server", f"{first.address},{second.address}")
    head = client.stdout.read(1 << 20)
    start_server(listen=second.address)
    first.kill()
    assert_counts(client, head)


def test_a_server_that_stays_away_is_given_up(cli, server):
    client = cli.start(*LARGE, "--server", server.address, "--resume-timeout=300ms")
    client.stdout.read(1)
    server.kill()
    _, message = client.communicate()
    assert (
        client.returncode == 3 and f"gave up on the server at {server.address}" in message.decode()
    )


def test_determinants_outlive_a_restart(cli, start_server):
    values = np.arange(1, 2**22, dtype="f4")
    np.save("m.npy", values.reshape(-1, 1, 1))
    first = start_server()
    client = cli.start("det", "m.npy", "--format=raw", "--server", first.address)
    head = client.stdout.read(1 << 20)
    first.kill()
    start_server(listen=first.address)
    assert np.array_equal(np.frombuffer(head + client.stdout.read()), values)
    assert client.wait() == 0


def test_a_token(cli, start_server):
    Path("token").write_text("correct-horse-battery\n")
    Path("wrong").write_text("staple")
    server = start_server("--token-file=token")
    words = [*SMALL, "--server", server.address]
    assert cli.text(*words, "--token-file=token") == "[0 1 2]\n"
    assert "--token-file" in cli.fails(1, *words)
    assert "staple" not in cli.fails(1, *words, "--token-file=wrong")
    cli.ok("health", "--server", server.address)


def certify(name):
    """A self-signed certificate for the host `name`, in NAME.pem and NAME.key."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        f" -subj /CN={name} -addext subjectAltName=DNS:{name} -keyout {name}.key -out {name}.pem"
    )
    subprocess.run(command.split(), check=True, capture_output=True)


def test_tls(cli, start_server):
    certify("well")
    certify("other")
    server = start_server("--tls-cert=well.pem", "--tls-key=well.key")
    words = [*SMALL, "--server", server.address]
    assert cli.text(*words, "--tls-ca=well.pem", "--tls-server-name=well") == "[0 1 2]\n"
    for flags in (
        [],
        ["--tls"],
        ["--tls-ca=well.pem"],
        ["--tls-ca=other.pem", "--tls-server-name=well"],
    ):
        assert "TLS" in cli.fails(3, *words, *flags)
    assert "missing.pem" in cli.refuses(*words, "--tls-ca=missing.pem")


def test_mutual_tls(cli, start_server):
    for name in ("localhost", "client", "stranger"):
        certify(name)
    server = start_server(
        "--tls-cert=localhost.pem", "--tls-key=localhost.key", "--tls-client-ca=client.pem"
    )
    words = [*SMALL, "--server", server.address.replace("127.0.0.1", "localhost")]
    words += ["--tls-ca=localhost.pem"]
    assert cli.text(*words, "--tls-cert=client.pem", "--tls-key=client.key") == "[0 1 2]\n"
    assert "certificate" in cli.fails(1, *words)
    assert "certificate" in cli.fails(
        3, *words, "--tls-cert=stranger.pem", "--tls-key=stranger.key"
    )
    mismatch = cli.refuses(*words, "--tls-cert=client.pem", "--tls-key=stranger.key")
    assert "key does not match the certificate" in mismatch
