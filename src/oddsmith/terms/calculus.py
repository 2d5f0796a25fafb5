"""Arithmetic on expressions, and their derivatives."""

from oddsmith.terms.expression import (
    ByInterval,
    ByLevel,
    Call,
    Cell,
    Constant,
    Expression,
    IfMissing,
    product,
    total,
)

ZERO, ONE = Constant(0.0), Constant(1.0)


def scaled(factor: float, expression: Expression) -> Expression:
    return product([Constant(float(factor)), expression])


def shifted(expression: Expression, amount: float) -> Expression:
    return total([expression, Constant(float(amount))])


def squared(expression: Expression) -> Expression:
    return Call("power", (expression, Constant(2.0)))


def difference(left: Expression, right: Expression) -> Expression:
    return total([left, scaled(-1, right)])


def at_least(
    left: Expression, right: Expression, then: Expression = ONE, otherwise: Expression = ZERO
) -> Expression:
    return ByInterval(difference(left, right), (0.0,), (otherwise, then))


def columns_in(expression: Expression) -> set[int]:
    match expression:
        case Cell(column):
            return {column}
        case Call(_, arguments):
            return set().union(*map(columns_in, arguments))
        case IfMissing(column, then, otherwise):
            return {column} | columns_in(then) | columns_in(otherwise)
        case ByLevel(column, _, values, otherwise):
            return {column}.union(*map(columns_in, (*values, otherwise)))
        case ByInterval(argument, _, values):
            return set().union(*map(columns_in, (argument, *values)))
    return set()


def derivative_of(expression: Expression, column: int) -> Expression:
    """In a number column. A missing cell moves with the value that fills it, and a jump adds nothing."""

    def rate(part: Expression) -> Expression:
        return derivative_of(part, column)

    if column not in columns_in(expression):
        return ZERO
    match expression:
        case Call(function, arguments):
            moving = [at for at, argument in enumerate(arguments) if column in columns_in(argument)]
            return total(product([_partial(function, arguments, at), rate(arguments[at])]) for at in moving)
        case IfMissing(_, _, otherwise):
            return (
                rate(otherwise) if isinstance(otherwise, Cell | Constant) else _branches(expression, column)
            )
        case ByLevel() | ByInterval():
            return _branches(expression, column)
    return ONE


def _branches(choice: Expression, column: int) -> Expression:
    """The same choice among the derivatives of its values."""
    match choice:
        case IfMissing(of, then, otherwise):
            return IfMissing(of, derivative_of(then, column), derivative_of(otherwise, column))
        case ByLevel(of, levels, values, otherwise):
            rates = tuple(derivative_of(value, column) for value in values)
            return ByLevel(of, levels, rates, derivative_of(otherwise, column))
    assert isinstance(choice, ByInterval)
    return ByInterval(
        choice.argument, choice.edges, tuple(derivative_of(each, column) for each in choice.values)
    )


def _partial(function: str, arguments: tuple[Expression, ...], at: int) -> Expression:
    """The derivative of a function in its argument at `at`."""
    whole, own, others = Call(function, arguments), arguments[at], arguments[:at] + arguments[at + 1 :]
    match function, at:
        case "add", _:
            return ONE
        case "multiply", _:
            return product(others)
        case "divide", 0:
            return Call("divide", (ONE, *others))
        case "divide", _:
            return scaled(-1, Call("divide", (whole, own)))
        case "power", 0:
            return product([*others, Call("power", (own, shifted(others[0], -1)))])
        case "power", _:
            return product([whole, Call("log", others)])
        case "log", _:
            return Call("divide", (ONE, own))
        case "exp", _:
            return whole
        case "sqrt", _:
            return Call("divide", (Constant(0.5), whole))
        case "max" | "min", _:
            left, right = arguments if function == "max" else arguments[::-1]
            return at_least(left, right, *((ZERO, ONE) if at else (ONE, ZERO)))
    return ZERO


def floored_exp(power: Expression) -> Expression:
    """PostgreSQL refuses an exponential that underflows, and 1e-260 is as good as 0."""
    return Call("exp", (Call("max", (power, Constant(-600.0))),))


def log_of_sigmoid(score: Expression) -> Expression:
    tail = floored_exp(Call("min", (score, scaled(-1, score))))
    return difference(Call("min", (score, ZERO)), Call("log", (shifted(tail, 1),)))
