import price

rows = [price.parse_row(line) for line in ("tea,2,3.50", "cup,1,4.99")]
print(price.total(rows), price.total(rows, tax="0"))
