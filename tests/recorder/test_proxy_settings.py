"""What the proxy makes of the user's settings. tests/system/test_proxy.py runs it."""

from fnmatch import fnmatchcase

import pytest

from agentdiff_action.errors import SettingError
from agentdiff_action.recorder.proxy.installation import proxy_python
from agentdiff_action.recorder.proxy.model_hosts import model_hosts
from agentdiff_action.recorder.proxy.server.routes import is_exempt
from agentdiff_action.recorder.proxy.variables import own_proxies, proxy_variables


def is_decrypted(address, environment=None, given=()):
    return any(fnmatchcase(address, each) for each in model_hosts(environment or {}, given))


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("api.anthropic.com", True),
        ("shop.openai.azure.com", True),
        ("europe-west4-aiplatform.googleapis.com", True),
        ("bedrock-runtime.eu-west-1.amazonaws.com", True),
        ("oauth2.googleapis.com", False),
        ("s3.amazonaws.com", False),
        ("auth.openai.com", False),
        ("api.openai.com.example.test", False),
    ],
)
def test_a_providers_model_host_is_decrypted_and_its_other_hosts_are_not(host, expected):
    assert is_decrypted(f"{host}:443") is expected


def test_a_base_url_names_one_port_of_its_host_and_other_variables_name_none():
    environment = {"OPENAI_BASE_URL": "https://LLM.test/v1", "SHOP_BASE_URL": "https://shop.test"}
    assert is_decrypted("llm.test:443", environment)
    assert not is_decrypted("llm.test:8443", environment)
    assert not is_decrypted("shop.test:443", environment)


@pytest.mark.parametrize(
    "given", [" LLM.test ", "llm.test:8443", "https://llm.test:8443/v1", "*.test"]
)
def test_a_host_may_be_given_in_any_usual_form(given):
    assert is_decrypted("llm.test:8443", given=[given])


@pytest.mark.parametrize("given", ["", "a.test b.test", "llm.test:port", "https://"])
def test_what_is_no_host_is_refused(given):
    with pytest.raises(SettingError, match="proxy-host takes one host"):
        model_hosts({}, [given])


@pytest.mark.parametrize(
    ("no_proxy", "expected"),
    [
        ("", "localhost,::1"),
        ("*", "localhost,::1"),
        ("wiki.test, .openai.com,shop.openai.azure.com 127.0.0.0/8", "wiki.test,localhost,::1"),
    ],
)
def test_no_model_host_can_go_round_the_proxy(no_proxy, expected):
    environment = {"NO_PROXY": no_proxy, "OPENAI_BASE_URL": "http://127.0.0.1:8000/v1"}
    variables = proxy_variables(environment, "http://proxy", model_hosts(environment, []))
    assert variables["NO_PROXY"] == variables["no_proxy"] == expected


@pytest.mark.parametrize(
    ("host", "entry", "expected"),
    [
        ("llm.corp.test", ".corp.test", True),
        ("llm.corp.test", "*.corp.test", True),
        ("llm.corp.test", "LLM.corp.test:443", True),
        ("llm.corp.test", "llm.corp.test:80", False),
        ("notcorp.test", "corp.test", False),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("::1", "[::1]", True),
    ],
)
def test_no_proxy_is_read_as_clients_read_it(host, entry, expected):
    assert is_exempt(host, "443", [entry]) is expected


def test_a_socks_proxy_is_refused_without_showing_its_password():
    with pytest.raises(SettingError, match="HTTP proxy") as refusal:
        own_proxies({"ALL_PROXY": "socks5://kim:SECRET@proxy.test"})
    assert "SECRET" not in str(refusal.value)


def test_a_cache_that_cannot_be_written_is_named(workspace, monkeypatch):
    (workspace / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(workspace / "file"))
    with pytest.raises(SettingError, match="Set XDG_CACHE_HOME"):
        proxy_python(lambda text: None)
