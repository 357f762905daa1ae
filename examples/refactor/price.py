from decimal import Decimal


def _r(amount):
    return amount.quantize(Decimal('0.01'))


def parse_row(text):
    name, count, each = text.split(',')
    return name, int(count), Decimal(each)


def total(rows, tax='0.2'):
    net = sum(count * each for _, count, each in rows)
    return _r(net * (1 + Decimal(tax)))
