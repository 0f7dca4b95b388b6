_target_: bench.data.files.load
path: ???
test_path: null  # else a share of each class, or with `time` the latest rows
test_share: 0.2
split_seed: 0
schema: null  # a schema.yaml, as a sweep writes one; the other keys overrule it
label: label
subclass: null
ignore: []  # columns that are not features
keep: []  # columns to use although they look like an id or like the label; labels such as NA that are classes
pending: []  # labels that mean "not known yet", as an empty cell and NULL do
label_case: null  # any or exact: whether Fraud and fraud are one class or two; else such labels stop the run
group: null  # a column whose equal values mark rows that belong together, and that is no feature
copies: together  # anywhere: they may lie on both sides of the split. unscored: a stream scores no equal row
scale: standard  # or none; for feature vectors only
separator: null  # comma, semicolon, tab, bar or space; else found from the header
encoding: null  # such as cp1251; else UTF-8, UTF-16 or Windows-1252, whichever fits
sheet: null  # a workbook's worksheet; else the one that has a table with the label
decimal: null  # comma or point; else found from the values
header: true  # false: the columns are column1, column2, ..., and the last is the label
text: null  # the column, or columns, of free text for an encoder; else found from the values
time: null  # a column that orders the rows, and is no feature
label_time: null  # a column that says when each label arrived, and is no feature
categorical: []  # columns that hold categories, whatever they look like
day_first: null  # true or false, for dates such as 01/02/2024; else found from the values
time_format: null  # of the time columns' days, such as '%d%m%y', or number; else found from the values
size: null  # scale a folder's images to this side in pixels; else 64 if their sizes differ
