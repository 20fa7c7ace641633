import dataclasses
import pickle
import subprocess

import pytest

from tensorwell import Client, LocalServer, Tls

TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A token and self-signed certificates."""
    folder = tmp_path_factory.mktemp("credentials")
    (folder / "token").write_text(f"{TOKEN}\n")
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
            f" -subj /CN={name} -addext subjectAltName=DNS:{name}"
            f" -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def address(files):
    """Of a server that wants mutual TLS and the token."""
    with LocalServer(
        f"--tls-cert={files}/server.pem",
        f"--tls-key={files}/server.key",
        f"--tls-client-ca={files}/client.pem",
        f"--token-file={files}/token",
    ) as server:
        yield server.address


@pytest.fixture
def tls(files):
    return Tls(files / "server.pem", files / "client.pem", files / "client.key", "server")


def test_the_right_credentials_pass(address, tls):
    client = Client(address, tls=tls, token=TOKEN)
    assert client.det(client.range((2, 2))) == -2
    assert TOKEN not in repr(client) + repr(client._session.transport.settings)


def test_a_pickled_client_holds_the_path_of_its_token(address, tls, files):
    pickled = pickle.dumps(Client(address, tls=tls, token_file=files / "token"))
    assert TOKEN.encode() not in pickled
    assert pickle.loads(pickled).constant(value=1) == 1


def test_the_environment_serves_this_client_and_the_command_alike(
    address, tls, files, monkeypatch, cli
):
    for name, value in {
        "SERVER": address,
        "TLS_CA": tls.ca,
        "TLS_CLIENT_CERT": tls.certificate,
        "TLS_CLIENT_KEY": tls.key,
        "TLS_SERVER_NAME": tls.server_name,
        "TOKEN_FILE": files / "token",
    }.items():
        monkeypatch.setenv(f"TENSORWELL_{name}", str(value))
    expected = cli("fill", "normal", "--shape=3", "--format=raw")
    assert Client().normal(3, seed=0).tobytes() == expected

    # They reach neither an address given in code nor a server of one's own.
    with pytest.raises(PermissionError):
        Client(address, tls=tls).normal(3)
    with LocalServer() as own:
        assert Client(own.address).normal(3, seed=0).tobytes() == expected


def test_wrong_credentials_are_refused(address, tls):
    with pytest.raises(PermissionError):
        Client(address, tls=tls, token="another").normal(1)
    with pytest.raises(PermissionError):
        Client(address, tls=Tls(tls.ca, server_name="server"), token=TOKEN).normal(1)
    with pytest.raises(ConnectionError, match="TLS certificates"):
        Client(address, tls=Tls(tls.certificate, server_name="server"), token=TOKEN).normal(1)
    with pytest.raises(ConnectionError, match="whether it expects TLS"):
        Client(address, token=TOKEN).normal(1)


def test_malformed_credentials_are_named(address, tls):
    with pytest.raises(ValueError, match="printable ASCII") as refusal:
        Client(address, tls=tls, token=f"{TOKEN}\nx: y").normal(1)
    assert TOKEN not in str(refusal.value)
    with pytest.raises(ValueError, match=r"client\.key' holds no CERTIFICATE"):
        Client(address, tls=Tls(tls.key)).normal(1)
    with pytest.raises(ValueError, match="both"):
        Tls(certificate=tls.certificate)


def test_a_key_that_cannot_go_with_its_certificate_is_named(address, tls, files, tmp_path):
    def call(**paths):
        Client(address, tls=dataclasses.replace(tls, **paths), token=TOKEN).normal(1)

    for command in (
        "genpkey -algorithm rsa -out rsa.key",
        f"pkey -in {tls.key} -aes128 -passout pass:secret -out locked.key",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    for key in (files / "server.key", tmp_path / "rsa.key"):
        with pytest.raises(ValueError, match=rf"{key.name}' does not match .*client\.pem"):
            call(key=key)
    with pytest.raises(ValueError, match=r"locked\.key' has a passphrase"):
        call(key=tmp_path / "locked.key")

    lines = tls.certificate.read_text().splitlines(keepends=True)
    (tmp_path / "cut.pem").write_text("".join(lines[:2] + lines[3:]))
    for role in ("ca", "certificate"):
        with pytest.raises(ValueError, match=r"cut\.pem' holds a damaged certificate"):
            call(**{role: tmp_path / "cut.pem"})


def test_settings_of_the_wrong_kind_are_named(address):
    with pytest.raises(TypeError, match="Tls"):
        Client(address, tls=True)
    with pytest.raises(ValueError, match="resume_timeout"):
        Client(address, resume_timeout="30")
