"""The pictures of the scaling, cluster and difficulty analyses."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from outselect_py.detectors.wording import shortened
from outselect_py.report import style
from outselect_py.research.analyses import DetectorClusters, RankTest


def plot_critical_difference(test: RankTest) -> Figure:
    """Mean ranks on one axis. A bar joins those that the tests cannot tell apart."""
    ranks, cliques = test.mean_ranks, test.cliques()
    k, half = len(ranks), (len(ranks) + 1) // 2
    first = 0.8 + 0.35 * len(cliques)
    figure = style.new_figure(7, 1.5 + 0.3 * (first + half))
    axes = figure.subplots()
    style.tidy(axes)
    margin = 0.03 * (k - 1)
    for position, (name, rank) in enumerate(ranks.items()):
        is_left = position < half
        depth = first + (position if is_left else k - 1 - position)
        edge = 1 - margin if is_left else k + margin
        axes.plot([rank, rank, edge], [0, depth, depth], color=style.MUTED, lw=1, clip_on=False)
        axes.annotate(
            f"{name} ({rank:.2f})",
            (edge, depth),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            color=style.INK,
            annotation_clip=False,
        )
    for level, clique in enumerate(cliques):
        ends = ranks[clique].min() - margin / 3, ranks[clique].max() + margin / 3
        axes.plot(ends, [0.45 + 0.35 * level] * 2, color=style.BLUE, linewidth=4, clip_on=False)

    # With few families the critical difference is longer than the axis.
    ruler = [1, min(1 + test.critical_difference, k)]
    axes.plot(ruler, [-1.3, -1.3], color=style.ORANGE, marker="|", clip_on=False)
    label = f"Critical difference: {test.critical_difference:.2f}"
    axes.text(1, -1.6, label, color=style.ORANGE, fontsize=style.SMALL)
    axes.set(xlim=(1, k), ylim=(first + half - 0.5, -2.1), yticks=[], xticks=range(1, k + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=style.INK, position=("data", 0))
    axes.set_xlabel(
        f"Mean rank over {test.n_blocks} families; 1 is best. Friedman's p = {test.p_value:.2g}.\n"
        "A blue bar joins those that do not differ at the 5% level."
    )
    return style.with_literal_text(figure)


def plot_clusters(clusters: DetectorClusters) -> Figure:
    """The tree of detectors, coloured by cluster, with each one's mean performance."""
    members = clusters.members.loc[clusters.distances.index]
    colours = [style.CYCLE[(cluster - 1) % len(style.CYCLE)] for cluster in members["cluster"]]
    owners = members["cluster"].tolist()
    for left, right in clusters.linkage[:, :2].astype(int):
        is_within = owners[left] == owners[right]
        owners.append(owners[left] if is_within else None)
        colours.append(colours[left] if is_within else style.FAINT)
    tree = hierarchy.dendrogram(clusters.linkage, no_plot=True, link_color_func=colours.__getitem__)

    figure = style.new_figure(7, 0.9 + 0.16 * max(len(members), 8))
    axes = figure.subplots()
    style.tidy(axes, "Ward's distance in performance", title="Detectors that perform alike")
    for x, y, colour in zip(tree["dcoord"], tree["icoord"], tree["color_list"], strict=True):
        axes.plot(x, y, color=colour, linewidth=1.2)
    leaves = members.iloc[tree["leaves"]]
    labels = [f"{shortened(name, 48)}  {mean:.3f}" for name, mean in leaves["mean"].items()]
    axes.set_yticks(5 + 10 * np.arange(len(labels)), labels, fontsize=style.SMALL - 1)
    for label, leaf in zip(axes.get_yticklabels(), tree["leaves"], strict=True):
        label.set_color(colours[leaf])
    axes.set(xlim=(0, None), ylim=(10 * len(labels), 0))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return style.with_literal_text(figure)


def plot_difficulty(tables: pd.DataFrame) -> Figure:
    """Draw `table_difficulty`: the higher a table lies, the more the choice of detector matters."""
    figure = style.new_figure(7, 4.2)
    axes = figure.subplots()
    style.tidy(
        axes,
        "Difficulty: 1 minus the detectors' mean performance",
        "Diversity: its standard deviation",
        f"Difficulty and diversity of {len(tables):,} tables",
    )
    size = float(np.clip(24_000 / len(tables), 7, 40))
    dots = axes.scatter(
        tables["difficulty"], tables["diversity"], size, tables["best"], cmap="viridis", lw=0
    )
    bar = figure.colorbar(dots, aspect=30)
    bar.set_label("The best detector's performance", color=style.MUTED, fontsize=style.SMALL)
    bar.ax.tick_params(color=style.FAINT, labelcolor=style.MUTED, labelsize=style.SMALL)
    bar.ax.spines[:].set_visible(False)
    axes.set_ylim(bottom=0)
    return figure
