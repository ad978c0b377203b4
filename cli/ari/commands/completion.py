"""`ari completion`."""

import os
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def completion(
    context: typer.Context, shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(help="Your shell.")]
) -> None:
    """Print the script that completes commands, options and run ids. For bash: eval "$(ari completion bash)"."""
    os.environ["_ARI_COMPLETE"] = f"source_{shell}"
    context.find_root().command.main([], prog_name="ari")
