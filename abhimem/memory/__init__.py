"""The one facade: the command line, the MCP tools, the page and Python programs all call this."""

from abhimem.memory.keeping import Keeping
from abhimem.memory.reading import Reading
from abhimem.memory.upkeep import Upkeep


class Memory(Reading, Keeping, Upkeep):
    """One user's memory, with the same settings as the command line.

    Keyword arguments override settings: `Memory(embed_model="none")`. Use one in each thread.
    docs/reference.md lists the methods that are public; the others serve our own ways in.
    """
