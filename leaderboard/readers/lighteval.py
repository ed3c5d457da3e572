"""lighteval's results files, which are also the form of the first leaderboard's."""

from collections.abc import Mapping
from typing import Any

from leaderboard.readers import harness, setup
from leaderboard.readers.decode import finite, mapping, natural, word
from leaderboard.records import Run, Task
from leaderboard.text import clean


def read(data: Mapping[str, Any], file: str) -> Run:
    general = mapping(data["config_general"])
    config = mapping(general.get("model_config"))
    name = word(general.get("model_name")) or word(config.get("model_name"))
    arguments = setup.safe_arguments(
        {
            "pretrained": name,
            "dtype": setup.precision(config.get("dtype") or general.get("model_dtype")),
            "revision": general.get("model_sha") or config.get("revision"),
        }
    )
    tasks = []
    for full_name, row in data["results"].items():
        task, shots = harness.split_name(clean(full_name))
        counts = mapping(mapping(data.get("config_tasks")).get(full_name))
        original, effective = (natural(counts.get(f"{kind}_num_docs")) for kind in ("original", "effective"))
        limited = bool(finite(general.get("max_samples"))) or (effective is not None and effective < (original or 0))
        tasks.append(
            Task(
                task,
                harness.metrics(row),
                shots,
                original,
                effective,
                limited,
                total=task == "all" or task.endswith(":_average"),
            )
        )
    return Run(
        model=setup.describe(arguments, None, file),
        tasks=tuple(sorted(tasks, key=lambda t: (t.name, t.shots or 0))),
        arguments=arguments,
        settings={"harness": "lighteval", **harness.sampling(config.get("generation_parameters"))},
        file=file,
    )
