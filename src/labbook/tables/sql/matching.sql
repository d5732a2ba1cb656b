CREATE OR REPLACE TEMP TABLE matching AS
FROM read_csv({file}, header = true, auto_detect = false, hive_partitioning = false, columns = {{'_row': 'VARCHAR'}})
