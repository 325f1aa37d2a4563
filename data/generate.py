"""Write the synthetic sample again. Usage: generate.py [FOLDER]"""

import sys
from pathlib import Path

from geodbscan.sample_city import write

write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
