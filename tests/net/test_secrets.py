import os

import pytest
from pydantic import ValidationError

from sayso.net.secrets import MAX_SECRET_BYTES, Secret, SecretUnavailable


@pytest.fixture
def key(tmp_path):
    path = tmp_path / "key"
    path.touch(mode=0o600)
    path.write_text("canary")
    return path


async def refusal(path):
    with pytest.raises(SecretUnavailable) as raised:
        await Secret(file=path).read()
    assert str(path) in raised.value.message
    assert "canary" not in raised.value.message
    return raised.value.message


@pytest.mark.parametrize("saved", [b"s3", b"s3\n", b"s3\r\n", b"\xef\xbb\xbfs3\r\n", b" s3 \n\n"])
async def test_a_key_file_reads_the_same_however_it_was_saved(key, saved):
    key.write_bytes(saved)
    assert await Secret(file=key).read() == "s3"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        ("canary".encode("utf-16"), "UTF-8"),
        (b"x" * (MAX_SECRET_BYTES + 1), "64 kB"),
    ],
    ids=["empty", "blank", "utf-16", "large"],
)
async def test_unusable_content_is_refused_with_its_cause(key, saved, cause):
    key.write_bytes(saved)
    assert cause in await refusal(key)


@pytest.mark.parametrize("mode", [0o640, 0o620, 0o610, 0o604, 0o602, 0o601])
async def test_a_key_file_open_to_group_or_others_is_refused(key, mode):
    key.chmod(mode)
    assert "chmod 600" in await refusal(key)


async def test_a_symbolic_link_is_refused(key, tmp_path):
    (tmp_path / "link").symlink_to(key)
    assert "symbolic link" in await refusal(tmp_path / "link")


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
async def test_a_pipe_or_folder_is_refused_without_waiting(tmp_path, make):
    make(tmp_path / "key", 0o700)
    assert "regular file" in await refusal(tmp_path / "key")


async def test_a_missing_file_is_named(tmp_path):
    assert "No such file" in await refusal(tmp_path / "key")


async def test_a_replaced_key_file_is_used_at_once(key, tmp_path):
    secret = Secret(file=key)
    assert await secret.read() == "canary"
    (tmp_path / "new").touch(mode=0o600)
    (tmp_path / "new").write_text("rotated")
    (tmp_path / "new").replace(key)
    assert await secret.read() == "rotated"
    assert "rotated" not in repr(secret) + str(secret) + secret.model_dump_json()


async def test_a_relative_path_starts_from_the_configurations_folder(key):
    secret = Secret.model_validate({"file": "key"}, context={"folder": key.parent})
    assert await secret.read() == "canary"


async def test_a_variable_is_read_at_each_use(monkeypatch):
    secret = Secret(env="SAYSO_TEST_SECRET")
    with pytest.raises(SecretUnavailable, match=r"\$SAYSO_TEST_SECRET"):
        await secret.read()
    monkeypatch.setenv("SAYSO_TEST_SECRET", "s3\n")
    assert await secret.read() == "s3"


@pytest.mark.parametrize(
    "written",
    [
        "canary",
        {},
        {"value": "canary"},
        {"env": ""},
        {"env": "A", "file": "b"},
        {"vault": "canary"},
        {"vault": "kv/without-a-vault#field"},
    ],
)
def test_a_secret_must_name_one_usable_source_and_is_not_quoted(written):
    with pytest.raises(ValidationError) as raised:
        Secret.model_validate(written)
    assert "canary" not in str(raised.value)
