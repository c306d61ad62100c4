"""MultiLabelNB. Class 0 counts every row, and each later class the rows that have one label."""
