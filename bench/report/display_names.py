"""The names by which the literature knows the built-in options."""

from bench.report.results import Tables

PUBLISHED = {
    "agem": "A-GEM",
    "cbrs": "CBRS",
    "cover": "Cover",
    "dcbrs": "D-CBRS",
    "dcbrs_latent": "D-CBRS (latent)",
    "dcbrs_oracle": "D-CBRS (oracle)",
    "delta": "DELTA",
    "derpp": "DER++",
    "er": "ER",
    "er_ace": "ER-ACE",
    "ewc": "EWC",
    "gdumb": "GDumb",
    "gss": "GSS",
    "herding": "Herding",
    "joint": "Joint",
    "lwf": "LwF",
    "mir": "MIR",
    "mosaic": "Mosaic",
    "mosaic_small": "Mosaic (small)",
    "no_replay": "No replay",
    "onpro": "OnPro",
    "pcr": "PCR",
    "prototypes": "Prototypes",
    "prs": "PRS",
    "randumb": "RanDumb",
    "recommended": "Recommended",
    "reservoir": "Reservoir",
    "ring": "Ring buffer",
    "scr": "SCR",
    "slda": "SLDA",
}


def display_name(results: Tables, variant: str) -> str:
    """`report.names` has the user's own. A key and its value stay as they are."""
    names = PUBLISHED | results.manifest["report"].get("names", {})
    return " ".join(names.get(word, word) for word in variant.split())
