# Holds a table as `data`. Each line of input is a call that fits it, and gets a line of JSON back.
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
input <- file("stdin", "r")
listed <- function(values) paste(sprintf("%.17g", values), collapse = ",")
while (length(line <- readLines(input, 1))) {
  call <- str2lang(line)
  start <- Sys.time()
  table <- coef(summary(eval(call)))
  se <- if ("se(coef)" %in% colnames(table)) "se(coef)" else 2
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  cat(sprintf('{"call": %s, "seconds": %.9f, "coef": [%s], "se": [%s]}\n',
              deparse(line, width.cutoff = 500), seconds, listed(table[, 1]), listed(table[, se])))
  flush(stdout())
}
