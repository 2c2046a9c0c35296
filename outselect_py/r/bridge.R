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

package_folder <- function(package) system.file(package = package)

# An installed package keeps its data in one database, which only R reads.
unpack_data <- function(database, names, folder) {
  data <- new.env()
  lazyLoad(database, data)
  for (name in intersect(names, ls(data))) {
    save(list = name, envir = data, file = file.path(folder, paste0(name, ".rda")), compress = FALSE)
  }
  folder
}

add_library <- function(folder) if (dir.exists(folder)) .libPaths(c(.libPaths(), folder))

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

# A column as numbers. The original stops at a gap, and at a factor in its last 15 features.
as_numbers <- function(cells, levels) {
  if (is.character(cells)) {
    if (!length(levels)) levels <- sort(unique(cells), method = "radix")
    cells <- as.double(match(cells, levels))
  }
  finite <- cells[is.finite(cells)]
  if (!length(finite)) finite <- 0
  steps <- c(diff(range(finite)), abs(finite[1]), 1)
  step <- steps[steps > 0][1]
  cells[is.na(cells)] <- stats::quantile(finite, 0.5, type = 1)
  pmin(pmax(cells, min(finite) - step), max(finite) + step)
}

run_original <- function(source_file, names, columns, levels, is_outlier) {
  has_cells <- !vapply(columns, function(cells) all(is.na(cells)), NA)
  table <- list2DF(stats::setNames(Map(as_numbers, columns, levels), names)[has_cells])
  table$outlier <- factor(ifelse(is_outlier, "yes", "no"))
  with_default_generator(quietly({
    compute <- original_code(source_file)$ComputeMetaFeaturesAll
    seconds <- system.time(features <- as.matrix(compute(table)), gcFirst = FALSE)[["elapsed"]]
    list(colnames(features), as.double(features), seconds)
  }))
}

# The steps whose rounding depends on R's libraries. Each returns its vectors end to end.

component_scores <- function(columns, n_rows) {
  scores <- stats::prcomp(matrix(columns, nrow = n_rows))$x
  as.double(scores[, seq_len(min(ncol(scores), 10))])
}

plane_densities <- function(columns, n_rows) {
  table <- matrix(columns, nrow = n_rows)
  scores <- matrix(component_scores(columns, n_rows), nrow = n_rows)
  failed <- function(condition) rep(NaN, n_rows)
  fit <- function(first) tryCatch(
    ks::kde(scores[, first + 0:1], eval.points = table[, first + 0:1])$estimate,
    error = failed, warning = failed
  )
  unlist(lapply(seq_len(ncol(scores) - 1), fit))
}

# Each fit lists the numbers of its columns, the target first.
residuals <- function(columns, n_rows, fits) {
  table <- matrix(columns, nrow = n_rows)
  fit <- function(used) stats::lm.fit(cbind(1, table[, used[-1]]), table[, used[1]])$residuals
  abs(unlist(lapply(fits, fit)))
}

pooled_density <- function(columns) stats::density(columns)$y

list(
  package_problems = package_problems,
  package_folder = package_folder,
  unpack_data = unpack_data,
  add_library = add_library,
  versions = versions,
  run_original = run_original,
  component_scores = component_scores,
  plane_densities = plane_densities,
  residuals = residuals,
  pooled_density = pooled_density
)
