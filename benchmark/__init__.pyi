from .errors import InputError as InputError
from .plan import Plan as Plan
from .plan import make_plan as make_plan
from .reporting import Outcome as Outcome
from .reporting import report as report
from .request import Request as Request
from .runner import execute as execute
