# The R side of the bridge. Its value is the list of functions that session.py may call.
# They take and return plain vectors, which need no conversion rules in rpy2.

# Why each package does not load: "absent", R's own message, or "" if it does.
package_problems <- function(packages) {
  problem <- function(package) {
    if (!nzchar(system.file(package = package))) return("absent")
    tryCatch({
      suppressMessages(loadNamespace(package))
      ""
    }, error = conditionMessage)
  }
  vapply(packages, problem, "")
}

versions <- function(packages) {
  c(format(getRversion()), vapply(packages, function(name) format(utils::packageVersion(name)), ""))
}

# The caller's workspace is neither searched nor written to.
original_code <- function(source_file) {
  if (!length(source_file)) return(asNamespace("outselect"))
  code <- new.env(parent = as.environment("package:stats"))
  sys.source(source_file, code)
  code
}

# outselect seeds whichever generator is selected, and leaves it seeded.
with_default_generator <- function(expression) {
  seed <- globalenv()$.Random.seed
  kind <- RNGkind("default", "default", "default")
  on.exit({
    suppressWarnings(RNGkind(kind[1], kind[2], kind[3]))
    if (is.null(seed)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", seed, envir = globalenv())
    }
  })
  expression
}

# The expression's value, or the message of the error that stopped it. Nothing is printed.
# outselect passes the conditions that it has caught to message(), which signals them again, so
# tryCatch would abort a run that can finish. Those are the ones that can be muffled.
quietly <- function(expression) {
  muffle <- function(condition) {
    for (restart in c("muffleMessage", "muffleWarning")) {
      if (!is.null(findRestart(restart))) invokeRestart(restart)
    }
    if (inherits(condition, "error")) invokeRestart("give_up", conditionMessage(condition))
  }
  utils::capture.output(result <- withRestarts(
    withCallingHandlers(
      expression,
      error = muffle, warning = muffle, message = muffle,
      interrupt = function(condition) invokeRestart("give_up", "interrupted")
    ),
    give_up = identity
  ))
  result
}

run_original <- function(source_file, columns, is_outlier) {
  table <- as.data.frame(matrix(columns, nrow = length(is_outlier)))
  table$outlier <- factor(ifelse(is_outlier, "yes", "no"))
  with_default_generator(quietly({
    compute <- original_code(source_file)$ComputeMetaFeaturesAll
    seconds <- system.time(features <- as.matrix(compute(table)), gcFirst = FALSE)[["elapsed"]]
    list(colnames(features), as.double(features), seconds)
  }))
}

principal_axes <- function(columns, n_rows) {
  as.double(stats::prcomp(matrix(columns, nrow = n_rows))$rotation)
}

neighbours <- function(columns, n_rows, k) {
  as.double(FNN::get.knn(matrix(columns, nrow = n_rows), k)$nn.index)
}

list(
  package_problems = package_problems,
  versions = versions,
  run_original = run_original,
  principal_axes = principal_axes,
  neighbours = neighbours
)
