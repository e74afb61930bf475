from .errors import InputError as InputError
from .plan import Plan as Plan
from .plan import make_plan as make_plan
from .request import Request as Request
from .runner import Outcome as Outcome
from .runner import execute as execute
from .runner import report as report
