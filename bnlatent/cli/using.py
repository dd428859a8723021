"""Commands that put a network with tables to use."""

from pathlib import Path

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about
from bnlatent.support.files import suffix_of


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@click.option("--node", "nodes", metavar="NODE", multiple=True, help="Default: the hidden nodes.")
@click.option("--impute", is_flag=True, help="Fill each blank with its most probable value.")
@click.option("--log-likelihood", is_flag=True, help="Add each row's log-likelihood.")
@click.option("--most-likely", is_flag=True, help="Predict the jointly best states (Viterbi).")
@click.option("--filtered", is_flag=True, help="Use only the steps up to each row.")
@click.option(
    "--forecast", metavar="STEPS", type=int, help="Give steps ahead in place of the rows."
)
@click.option("--draws", default=1000, show_default=True, help="For each row, of Gibbs sampling.")
@common.options(fitting.method, common.seed, common.scheduler, reading.data_options)
@common.options(common.output("Write the rows here; a folder for a folder."), common.as_json)
def predict(
    source: str,
    data: str,
    nodes: tuple[str, ...],
    impute: bool,
    log_likelihood: bool,
    most_likely: bool,
    filtered: bool,
    forecast: int | None,
    method: str,
    draws: int,
    seed: int,
    reader: reading.Reader,
    output: str | None,
    as_json: bool,
) -> None:
    """Add the probabilities of nodes' states to each row of the data."""
    import pandas as pd

    from bnlatent.data.coding import code
    from bnlatent.data.columns import Columns
    from bnlatent.data.description import Description
    from bnlatent.data.files import LABELLED
    from bnlatent.data.frames import is_partitioned
    from bnlatent.engine.methods import Method
    from bnlatent.reporting.predictions import forecasts, with_predictions

    emitting.check_table_output(output, source, data)
    network, how = loading.network_from(source), Method(method, draws, seed)
    description = reader.description(network)
    description = description if log_likelihood else description.unweighted()
    asked = reading.node_names(nodes, network)
    asked = asked or list(dict.fromkeys([*network.hidden, *description.hidden]))
    with about(source):
        network.require_tables()

    def predicted(cells: pd.DataFrame, given: Description) -> pd.DataFrame:
        if forecast is not None:
            if method != "exact":
                raise BnlatentError("A forecast is exact. Leave --method out.")
            return forecasts(network, cells, asked, forecast, given)
        coded = code(network, cells, given, optional=asked, every_row=True)
        return with_predictions(coded, asked, impute, log_likelihood, filtered, most_likely, how)

    cells = reader.read_lazily(data, network)
    if is_partitioned(cells):
        from bnlatent.data.partitions import mapped
        from bnlatent.data.writing import write_partitions

        if not output or as_json or Path(output).suffix not in ("", ".parquet"):
            raise BnlatentError("The rows of a folder go to a new folder. Name it with -o.")
        with about(data):
            write_partitions(mapped(cells, description, predicted), output)
        return
    with about(data):
        frame = predicted(cells, description)
    if forecast is None and suffix_of(data) in LABELLED:
        # The file's own codes for blanks go back as they came, unless they were filled.
        as_stored = reader.read(data, network, verbatim=True)
        filled = Columns(cells, network.columns).positions(network.columns if impute else ())
        for position in sorted(set(range(cells.shape[1])) - set(filled)):
            frame.isetitem(position, as_stored.iloc[:, position].array)
    emitting.emit_frame(frame, output, as_json)


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("node")
@click.argument("evidence", metavar="[NODE=STATE]...", nargs=-1)
@click.option("--given", "--evidence", metavar="NODE=STATE", multiple=True, help="More evidence.")
@click.option("--data", metavar="FILE", help="Fit to this data, and add bootstrap intervals.")
@click.option("--draws", default=200, show_default=True, help="Of the bootstrap.")
@common.options(fitting.cluster, fitting.fitter, common.as_json)
def query(
    source: str,
    node: str,
    evidence: tuple[str, ...],
    given: tuple[str, ...],
    data: str | None,
    draws: int,
    cluster: str | None,
    fit_to: fitting.Fitter,
    as_json: bool,
) -> None:
    """Give the probability of each state of NODE, given the states of other nodes."""
    from bnlatent.reporting.text import frame_text

    network, values = loading.network_from(source), {}
    for text in (*evidence, *given):
        cuts = [at for at, letter in enumerate(text) if letter == "="]
        if not cuts:
            raise BnlatentError(f"Write evidence as NODE=STATE, not {text!r}.")
        cut = next((at for at in cuts if text[:at] in network.columns), cuts[0])
        if text[:cut] in values:
            raise BnlatentError(f"{text[:cut]!r} is given twice. Give it once.")
        values[text[:cut]] = text[cut + 1 :]
    if data is not None:
        from bnlatent.reporting.summary import notes

        result = fit_to(network, data)
        fitting.exit_if_interrupted(result)
        bl.query(result.network, node, values)  # a faulty question is refused before the draws
        for note in notes(result):
            click.echo(f"Note: {note}", err=True)
        resampled = bl.bootstrap(result, draws, seed=result.options.seed or 0, cluster=cluster)
        emitting.emit_table(resampled.query(node, values), None, as_json)
        return
    fitting.refuse_options("--data", "draws", "cluster")
    from bnlatent.data.coding import marked

    hide = click.get_current_context().params["hide"]
    network = marked(network, reading.node_names(hide, network))
    with about(source):
        answer = bl.query(network, node, values)
    if as_json:
        emitting.emit_json(answer.to_dict())
    else:
        click.echo(frame_text(answer.to_frame()))


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("rows", metavar="[N]", type=int, required=False)
@click.option("-n", "--rows", "count", type=int, help="The number of rows.  [default: 1000]")
@click.option("--missing", default=0.0, help="The share of cells to leave blank.")
@click.option("--steps", type=int, help="Draw N sequences of this length.")
@click.option("--keep-hidden", is_flag=True, help="Include the hidden nodes' columns.")
@click.option("--inputs", metavar="FILE", help="Draw one row for each row of inputs in this file.")
@common.options(
    common.output("Write the rows here."), common.seed, reading.input_options, common.as_json
)
def sample(
    source: str,
    rows: int | None,
    count: int | None,
    missing: float,
    steps: int | None,
    keep_hidden: bool,
    inputs: str | None,
    output: str | None,
    seed: int,
    reader: reading.Reader,
    as_json: bool,
) -> None:
    """Draw rows from a network."""
    from bnlatent.data.columns import Columns

    emitting.check_table_output(output, source, inputs or source)
    network = reader.marked(loading.network_from(source))
    size = next((n for n in (rows, count) if n is not None), None if inputs else 1000)
    given = reader.read(inputs, network) if inputs else None
    with about(inputs or source):
        if given is not None:
            given = Columns(given, network.columns, reader.description(network)).blanked()
        frame = bl.sample(
            network,
            size,
            seed,
            missing,
            keep_hidden,
            inputs=given,
            steps=steps,
            decimal=reader.decimal,
        )
    emitting.emit_frame(frame, output, as_json)
