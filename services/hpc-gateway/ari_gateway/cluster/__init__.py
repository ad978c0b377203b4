"""Jobs on a batch scheduler: one core, a thin dialect for each scheduler, and a shell on the login node."""

import warnings

# Importing asyncssh touches key types that cryptography has deprecated, which no user of ours can mend.
warnings.filterwarnings("ignore", message=".* is deprecated", module=r"asyncssh\.")
