"""How the paper is written."""

from typing import Annotated, Literal

from pydantic import Field

from ari_shared.config.section import Env, Section

Language = Literal["en", "ja", "zh"]
VenueId = Literal["arxiv", "neurips", "iclr", "icml", "acl", "acm", "ieee", "sc", "icpp", "isc", "journal"]
TEX_FOR_LANGUAGE: dict[Language, dict[str, str]] = {
    "en": {},
    "ja": {"c42min.fd": "latex-cjk-japanese", "udmj65.tfm": "latex-cjk-japanese-wadalab"},
    "zh": {"c10gbsn.fd": "latex-cjk-chinese", "gbsnu65.tfm": "latex-cjk-chinese-arphic-gbsn00lp"},
}
"""By language: files that `kpsewhich` must find, each with the Debian package that holds it."""


class PaperConfig(Section):
    language: Annotated[Language, Env("ARI_PAPER_LANGUAGE")] = "en"
    """English, Japanese or Chinese."""
    venue: Annotated[VenueId, Env("ARI_PAPER_VENUE")] = "arxiv"
    """The layout and page limit; `ari call list_venues` names them."""
    figures: int = Field(3, ge=1, le=8)
    """The most figures in a paper."""
    revision_rounds: int = Field(2, ge=0, le=5)
    """How often a section is reviewed and revised while it is written."""
    latex_seconds: float = Field(180, gt=0)
    """The limit on one run of latexmk."""
