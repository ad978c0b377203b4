"""Making a run's two artifacts: the EAR (`ear/`) and the ARA (`ara/`)."""

from ari_shared.operations import Data, Nothing, Operation


class Generated(Data):
    directory: str
    """Relative to the checkpoint."""
    files: int
    notices: list[str] = []


class GeneratedFiles(Data):
    """`ear_manifest.json` and `ara_manifest.json`. Files that are not listed are the user's, and are left alone."""

    version: int = 1
    directory: str
    files: dict[str, str] = {}
    """SHA-256 by path."""
    notices: list[str] = []


GENERATE_EAR = Operation("paper", "generate_ear", Nothing, Generated, "Write ear/: the code, data and reproduce.sh.")
