-- Version 1 of a team's index. A later release adds a file that migrates it, and never edits this.
CREATE SCHEMA IF NOT EXISTS etymon;

CREATE TABLE etymon.version (version integer NOT NULL);
INSERT INTO etymon.version VALUES (1);

-- A reference, a tree of source or a sample.
CREATE TABLE etymon.entries (
    sha256 text COLLATE "C" PRIMARY KEY,
    path text COLLATE "C" NOT NULL,
    library text NOT NULL,
    version text,
    build text NOT NULL,
    is_source boolean NOT NULL,
    named_functions bigint NOT NULL,
    given_names bytea NOT NULL, -- JSON, from decimal addresses to names
    revision bigint NOT NULL
);

-- The file itself, compressed with zstd, and cut up because a value cannot pass 1 GB.
CREATE TABLE etymon.originals (
    entry text COLLATE "C" REFERENCES etymon.entries ON DELETE CASCADE,
    piece integer,
    bytes bytea NOT NULL,
    PRIMARY KEY (entry, piece)
);
ALTER TABLE etymon.originals ALTER bytes SET STORAGE EXTERNAL;

-- What one model makes of an entry. Releases with different models share an index side by side.
CREATE TABLE etymon.descriptions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    entry text COLLATE "C" NOT NULL REFERENCES etymon.entries ON DELETE CASCADE,
    encoder text NOT NULL,
    functions bigint NOT NULL,
    checksum text NOT NULL,
    reference bytea NOT NULL, -- an entry of the embedded index, without the original
    UNIQUE (entry, encoder)
);

-- Each vector once, however many files have that function. Copies would crowd the graph.
CREATE TABLE etymon.points (
    key bytea PRIMARY KEY,
    signature bit(512) NOT NULL,
    vector halfvec(512) NOT NULL
);
CREATE INDEX points_nearest ON etymon.points USING hnsw (signature bit_hamming_ops);

CREATE TABLE etymon.functions (
    description bigint REFERENCES etymon.descriptions ON DELETE CASCADE,
    number integer,
    point bytea NOT NULL,
    address bigint NOT NULL,
    hash bigint NOT NULL,
    size bigint NOT NULL,
    labels bytea NOT NULL, -- its name, its member or file, and its section, with zeros between
    PRIMARY KEY (description, number)
);
CREATE INDEX ON etymon.functions (point);

-- Fixes as the embedded index keeps them, cut up as originals are.
CREATE TABLE etymon.fixes (
    sha256 text COLLATE "C",
    piece integer,
    checksum text NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (sha256, piece)
);
ALTER TABLE etymon.fixes ALTER bytes SET STORAGE EXTERNAL;
