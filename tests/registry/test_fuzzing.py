import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.bundles import registry_server


def test_schemathesis_finds_no_server_error(tmp_path):
    with registry_server(tmp_path) as registry:
        token = registry.token("ada")
        real = registry.upload(token).json()["id"]
        schema = schemathesis.openapi.from_dict(registry.ask("GET", "/openapi.json").json())
        operations = [result.ok() for result in schema.get_all_operations()]
        cases = [one.as_strategy(generation_mode=mode) for one in operations for mode in schemathesis.GenerationMode]
        statuses = set()

        @settings(max_examples=150)
        @given(st.one_of(cases), st.booleans())
        def ask(case, on_a_real_artifact):
            if on_a_real_artifact and case.path_parameters and case.method != "DELETE":
                case.path_parameters["artifact_id"] = real
            answer = case.call(base_url=registry.url, headers={"Authorization": f"Bearer {token}"})
            assert answer.status_code < 500
            statuses.add(answer.status_code)

        ask()
    assert {200, 400, 404, 422} <= statuses
